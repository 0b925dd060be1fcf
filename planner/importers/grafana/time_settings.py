"""The time range, refresh and steps that a dashboard's and a panel's settings give."""

from dataclasses import replace

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.importers.grafana import timing
from planner.importers.grafana.model import Dashboard
from planner.importers.grafana.timing import Steps, TimeRange, interval_of
from planner.importers.grafana.variables import Reference, Variables
from planner.importers.node import Node
from planner.importers.notes import Notes
from planner.importers.settings import DashboardUse
from planner.ir.time import MINUTE, SECOND

_DEFAULT_TIME = ("now-6h", "now")
_LEAST_AUTOMATIC_REFRESH = 5 * SECOND
_LEAST_SQL_INTERVALS = {Dialect.POSTGRES: MINUTE}
"""The default of a datasource's "Min time interval". ClickHouse's plugin has none."""


def dashboard_time(dashboard: Dashboard, notes: Notes, *, exported: bool) -> TimeRange:
    return _delayed(_time_range(dashboard, notes), dashboard, notes, exported=exported)


def _time_range(dashboard: Dashboard, notes: Notes) -> TimeRange:
    start, end = map(Node.text, (dashboard.time["from"], dashboard.time["to"]), _DEFAULT_TIME)
    try:
        return timing.time_range(start, end)
    except InputError as error:
        notes.warn(dashboard.time.error(f"{error.cause}; Grafana's default of 6h is used"))
        return timing.time_range(*_DEFAULT_TIME)


def _delayed(time: TimeRange, dashboard: Dashboard, notes: Notes, *, exported: bool) -> TimeRange:
    """`nowDelay` moves the end of a range that ends now, and leaves its start."""
    node = dashboard.now_delay
    if dashboard.time["to"].text("now").strip() != "now":
        return time
    try:
        delay = interval_of(node.text(""))
    except InputError as error:
        notes.warn(node.error(f"`{node.key}`: {error.cause}; it is ignored"))
        return time
    if delay >= time.span:
        notes.warn(node.error(f"`{node.key}` is as long as the time range; it is ignored"))
        return time
    # A rewritten query is true at whatever times it is asked for, so an export needs no offset.
    return replace(time, span=time.span - delay, offset=0 if exported else delay)


def refresh_of(node: Node, time: TimeRange, use: DashboardUse, notes: Notes) -> int:
    text = node.text("")
    if text == "auto":
        return max(timing.round_interval(time.span / use.max_data_points), _LEAST_AUTOMATIC_REFRESH)
    try:
        return 0 if text.lower() in ("false", "true", "off") else interval_of(text)
    except InputError as error:
        notes.warn(node.error(f"`{node.key}`: {error.cause}; it is ignored"))
        return 0


def _points(options: Node, use: DashboardUse) -> float:
    return _count(options["maxDataPoints"]) or use.max_data_points


def panel_time(time: TimeRange, options: Node, variables: Variables) -> TimeRange:
    # Grafana overrides only a range that is relative to now.
    if (start := variables.setting(options["timeFrom"])) and time.relative:
        time = timing.time_range(start if start.startswith("now") else f"now-{start}", "now")
    if shift := variables.setting(options["timeShift"]):
        time = replace(time, offset=time.offset + interval_of(shift.partition("/")[0]))
    return time


def panel_steps(
    span: int, options: Node, target: Node, variables: Variables, use: DashboardUse
) -> Steps:
    points = _points(options, use)
    scrape = use.scrape_interval
    minimum = _minimum(options["interval"], variables)
    own = Reference.whole(target["interval"].text(""))
    if own and own.name == "__rate_interval":
        step = timing.steps_of(span, points, minimum, 0, 1, scrape).step
        return Steps(span, *[timing.rate_interval(step, scrape)] * 2)
    factor = int(_count(target["intervalFactor"])) or 1
    min_step = _minimum(target["interval"], variables)
    steps = timing.steps_of(span, points, minimum, min_step, factor, scrape)
    if own and own.name == "__interval":
        interval = steps.step // factor
        return replace(steps, rate_interval=timing.rate_interval(interval, steps.step))
    return steps


def sql_step(
    span: int, options: Node, dialect: Dialect, variables: Variables, use: DashboardUse
) -> int:
    least = _minimum(options["interval"], variables) or _LEAST_SQL_INTERVALS.get(dialect, 0)
    return max(timing.round_interval(span / _points(options, use)), least)


def _count(node: Node) -> float:
    return node.number(0, 1e9) // 1 if node.value else 0


def _minimum(node: Node, variables: Variables) -> int:
    """A least step. One that names Grafana's own interval, even through a variable, sets none."""
    text = variables.setting(node)
    try:
        return 0 if Reference.whole(text) else interval_of(text)
    except InputError as error:
        raise InputError(f"`{node.key}`: {error.cause}") from None
