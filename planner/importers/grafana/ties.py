"""What else in a dashboard depends on a query as it is written."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from planner.importers.grafana.datasources import filters_metrics
from planner.importers.grafana.expressions import expression_inputs
from planner.importers.grafana.model import Panel, PanelTarget
from planner.importers.grafana.variables import REFERENCE
from planner.ir.workload import Tie

_CALCULATION = "calculateField"
"""The transformation that does arithmetic on several targets' results."""


def borrowers(panels: Sequence[Panel]) -> Mapping[str, Sequence[Panel]]:
    """By a panel's id, those that show its results through the `-- Dashboard --` datasource."""
    found = defaultdict(list)
    for panel in panels:
        for target in panel.targets:
            if target.datasource.uid == "-- Dashboard --":
                found[target.spec["panelId"].text("").removesuffix(".0")].append(panel)
    return found


@dataclass(frozen=True)
class Ties:
    panel: Panel
    borrowers: Sequence[Panel]

    def of(self, target: PanelTarget, query: str) -> Iterator[Tie]:
        spec = target.spec
        if self.panel.alert:
            yield Tie.ALERT
        if any(map(filters_metrics, self.panel.variables.values())):
            yield Tie.FILTER
        # With no legend and no labels, a series is named after its query, variables filled in.
        if spec["legendFormat"].value in (None, "", "__auto"):
            variable = REFERENCE.search(query)
            start = query[: variable.start()] if variable else query
            if start and any(text.lstrip().startswith(start) for text in self._settings):
                yield Tie.SERIES_NAME
        if target.ref_id in self._combined:
            yield Tie.COMBINED
        if spec["exemplar"].is_true() and (
            spec["range"].is_true() or not spec["instant"].is_true()
        ):
            yield Tie.EXEMPLARS

    @cached_property
    def _settings(self) -> set[str]:
        return {text for panel in (self.panel, *self.borrowers) for text in _display(panel)}

    @cached_property
    def _combined(self) -> set[str]:
        """The targets whose results meet another's."""
        inputs = expression_inputs(self.panel)
        shown = [target for target in self.panel.targets if not target.hidden]
        across = any(
            len(other.targets) > 1 and _CALCULATION in _display(other) for other in self.borrowers
        )
        if across or (len(shown) > 1 and _CALCULATION in self._settings):
            return {target.ref_id for target in self.panel.targets}
        return inputs if len(inputs) > 1 else set()


def _display(panel: Panel) -> Iterator[str]:
    return (text for setting in panel.display for text in setting.texts())
