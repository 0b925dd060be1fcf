"""What else in a dashboard depends on a query as it is written."""

from collections.abc import Iterator

from planner.ir.workload import Tie
from planner.workload.grafana.datasources import filters_metrics
from planner.workload.grafana.model import Panel, PanelTarget
from planner.workload.grafana.variables import REFERENCE


def ties_of(panel: Panel, target: PanelTarget, query: str) -> Iterator[Tie]:
    if panel.alerts:
        yield Tie.ALERT
    if any(map(filters_metrics, panel.variables.values())):
        yield Tie.FILTER
    # With no legend and no labels, a series is named after its query, with the variables filled in.
    if target.spec["legendFormat"].value in (None, "", "__auto"):
        variable = REFERENCE.search(query)
        start = query[: variable.start()] if variable else query
        texts = (text for setting in panel.display for text in setting.texts())
        if start and any(text.lstrip().startswith(start) for text in texts):
            yield Tie.SERIES_NAME
