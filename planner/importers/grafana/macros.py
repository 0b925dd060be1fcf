"""The macros of Grafana's SQL datasources, expanded as their plugins do.

A plugin writes the ends of the time range as constants, anew at each refresh. Here they are written
relative to `now()`, which is what makes the refreshes one repeating query.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from planner.errors import InputError
from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.importers.grafana.macro_calls import MacroCall, expand
from planner.importers.grafana.timing import TimeRange, interval_of
from planner.importers.grafana.variables import Reference, Variables
from planner.importers.node import hint
from planner.ir.time import SECOND

CLICKHOUSE_MACROS = {
    "fromTime": "{start}",
    "toTime": "{end}",
    "fromTime_ms": "{start_ms}",
    "toTime_ms": "{end_ms}",
    "timeFrom": "{0} >= {start}",
    "timeTo": "{0} <= {end}",
    "timeFilter": "{0} >= {start} AND {0} <= {end}",
    "timeFilter_ms": "{0} >= {start_ms} AND {0} <= {end_ms}",
    "dateFilter": "{0} >= toDate({start}) AND {0} <= toDate({end})",
    **dict.fromkeys(
        ("dateTimeFilter", "dt"),
        "({0} >= toDate({start}) AND {0} <= toDate({end})) AND ({1} >= {start} AND {1} <= {end})",
    ),
    "timeInterval": "toStartOfInterval(toDateTime({0}), INTERVAL {seconds} second)",
    "timeInterval_ms": "toStartOfInterval(toDateTime64({0}, 3), INTERVAL {step} millisecond)",
    "timeGroup": "toStartOfInterval(toDateTime({0}), INTERVAL {width_s} second)",
    "interval_s": "{seconds}",
}
_POSTGRES = {
    "time": '{0} AS "time"',
    "timeEpoch": 'extract(epoch from {0}) AS "time"',
    "timeFilter": "{0} BETWEEN {start} AND {end}",
    "timeFrom": "{start}",
    "timeTo": "{end}",
    "timeGroup": "floor(extract(epoch from {0})/{width})*{width}",
    "timeGroupAlias": 'floor(extract(epoch from {0})/{width})*{width} AS "time"',
    "unixEpochFilter": "{0} >= {start_s} AND {0} <= {end_s}",
    "unixEpochFrom": "{start_s}",
    "unixEpochTo": "{end_s}",
    "unixEpochNanoFilter": "{0} >= {start_s} * 1000000000 AND {0} <= {end_s} * 1000000000",
    "unixEpochNanoFrom": "({start_s} * 1000000000)",
    "unixEpochNanoTo": "({end_s} * 1000000000)",
    "unixEpochGroup": "floor(({0})/{width})*{width}",
    "unixEpochGroupAlias": 'floor(({0})/{width})*{width} AS "time"',
}
"""`{0}` and `{1}` are a macro's arguments, and `{width}` is its second, in seconds."""
_PREFIX = "$__"


@dataclass(frozen=True, slots=True)
class Clock:
    """A panel's times, as SQL."""

    dialect: Dialect
    time: TimeRange
    step: int

    def edge(self, *, start: bool, now: str = "now()") -> str:
        ago = self.time.offset + self.time.span * start
        count, unit = (ago, "millisecond") if ago % SECOND else (ago // SECOND, "second")
        length = f"{count} {unit}" if self.dialect is Dialect.CLICKHOUSE else f"'{count} {unit}s'"
        return f"({now} - INTERVAL {length})" if ago else now

    def unix_seconds(self, *, start: bool) -> str:
        if self.dialect is Dialect.CLICKHOUSE:
            return f"toUnixTimestamp({self.edge(start=start)})"
        return f"CAST(floor(extract(epoch from {self.edge(start=start)})) AS bigint)"


def expand_time_macros(query: str, clock: Clock) -> str:
    """
    >>> clock = Clock(Dialect.CLICKHOUSE, TimeRange(3_600_000), 60_000)
    >>> print(expand_time_macros("WHERE $__timeFilter(ts)", clock))
    WHERE ts >= (now() - INTERVAL 3600 second) AND ts <= now()
    """
    templates = CLICKHOUSE_MACROS if clock.dialect is Dialect.CLICKHOUSE else _POSTGRES
    values = {
        "start": clock.edge(start=True),
        "end": clock.edge(start=False),
        "start_ms": clock.edge(start=True, now="now64(3)"),
        "end_ms": clock.edge(start=False, now="now64(3)"),
        "start_s": clock.unix_seconds(start=True),
        "end_s": clock.unix_seconds(start=False),
        "step": str(clock.step),
        "seconds": str(max(1, clock.step // SECOND)),
    }
    if clock.dialect is Dialect.POSTGRES:
        # The plugin writes a time in quotes, so that beside a date it is a date.
        values |= {edge: f"untyped({values[edge]})" for edge in ("start", "end")}
    return expand(query, clock.dialect, lambda call: _filled(call, templates, values))


def _filled(call: MacroCall, templates: Mapping[str, str], values: Mapping[str, str]) -> str | None:
    if (name := call.name.removeprefix(_PREFIX)) == call.name:
        return None
    if (template := templates.get(name)) is None:
        raise unknown_macro(call, templates)
    # Before a comma, PostgreSQL's plugin takes it for the alias that it was until Grafana 5.3.
    if name == "timeGroup" and call.before_comma:
        template = templates.get("timeGroupAlias", template)
    needed = 2 if "{1}" in template or "{width" in template else int("{0}" in template)
    if len(call.arguments) < needed:
        raise call.needs(needed)
    width = macro_interval(call.name, call.arguments[1]) / SECOND if "{width" in template else 0
    widths = {"width": f"{width:.15g}", "width_s": int(width + 0.5)}
    return template.format(*call.arguments, **widths, **values)


def unknown_macro(call: MacroCall, names: Collection[str] = ()) -> QueryError:
    cause = f"{call.name} is not a known macro of this datasource"
    near = hint(call.name.removeprefix(_PREFIX), names, cutoff=0.8)
    return QueryError(Refusal.VARIABLE, cause + near)


def macro_interval(subject: str, text: str) -> int:
    text, cause = text.strip("'\""), "its interval is zero"
    try:
        if text.endswith(("M", "y")):
            cause = f"the length of {text:.20} depends on today's date; write it in days"
        elif width := interval_of(text):
            return width
    except InputError as error:
        cause = error.cause
    raise QueryError(Refusal.SYNTAX, f"{subject}: {cause}")


def settle_all(call: MacroCall, variables: Variables) -> str:
    """`$__conditionalAll(condition, $variable)`. The plugin sees no variable that has a format."""
    if len(call.arguments) != 2:
        raise call.needs(2)
    if found := re.search(r"\$(\w+)|\$\{(\w+)\}", call.arguments[1]):
        name = found[1] or found[2]
        if variables.selects_all(name) or variables.text(Reference(name)) == "":
            return "1=1"
    return call.arguments[0]
