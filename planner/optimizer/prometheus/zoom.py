"""Finding the windows of a panel's query that follow its step."""

from dataclasses import replace

from planner.analysis.panel_windows import map_windows
from planner.analysis.selections import map_selections, selections_in
from planner.frontend import QueryError
from planner.frontend.promql import lower
from planner.ir.expr import Expr
from planner.ir.time import MINUTE, PanelWindow, Window, format_duration
from planner.ir.workload import Query, Workload, Zoom
from planner.optimizer.prometheus.cadence import sample_intervals

_STAND_INS = {987_654_319: "__interval", 987_654_323: "__rate_interval"}
"""Lengths that no one writes, by which a variable's window is known again after lowering."""
_SAMPLES_IN_A_WINDOW = 4
"""As many as Grafana gives `$__rate_interval`, so that a rate outlasts a failed scrape."""


def with_panel_windows(query: Query, workload: Workload) -> Query:
    """The query with a `PanelWindow` for each `[$__interval]` and `[$__rate_interval]`.

    It stays as it is if one of the two is anywhere else, such as in an offset.
    """
    zoom, selections = query.usage.zoom, selections_in(query.expr)
    if not (zoom and selections and set(query.usage.filled) & set(Zoom.VARIABLES)):
        return query
    saved = {"__interval": zoom.step, "__rate_interval": zoom.rate_interval}
    slowest = sample_intervals(query.expr, workload.facts).longest

    def marked(window: Window) -> Window:
        if (variable := _STAND_INS.get(window.length)) is None:
            return window
        length = saved[variable]
        # A rule runs at least once a minute, and needs only the window of such a step.
        overlap = zoom.rate_interval - zoom.step
        enough = max(MINUTE + overlap, _SAMPLES_IN_A_WINDOW * max(overlap, slowest))
        return PanelWindow(length, window.offset, window.at, variable, min(length, enough))

    def plain(window: Window) -> Window:
        return Window(window.length, window.offset, window.at)

    try:
        found = map_windows(_with_stand_ins(zoom, workload), marked)
    except QueryError:
        return query
    found = map_selections(found, lambda own: replace(own, datasource=selections[0].datasource))
    return replace(query, expr=found) if map_windows(found, plain) == query.expr else query


def _with_stand_ins(zoom: Zoom, workload: Workload) -> Expr:
    text = zoom.text
    for length, variable in _STAND_INS.items():
        text = text.replace(f"${{{variable}}}", format_duration(length))
    return lower(
        text,
        lookback=workload.deployment.lookback,
        evaluation_interval=workload.deployment.evaluation_interval,
        parameters=zoom.parameters,
    )
