"""What it takes to edit a ClickHouse panel's SQL with its macros and variables left in."""

from contextlib import suppress

from planner.frontend import QueryError
from planner.importers.grafana.altinity import expand_altinity
from planner.importers.grafana.macros import CLICKHOUSE_MACROS, Clock
from planner.importers.grafana.sql_plugins import SqlPlugin
from planner.importers.grafana.sql_values import SqlValues
from planner.importers.grafana.variables import REFERENCE, Reference, Variables
from planner.importers.node import Node
from planner.ir.template import Template
from planner.ir.time import SECOND

_OFFICIAL_TIMES = {
    "$__fromTime": "toDateTime({from_s})",
    "$__toTime": "toDateTime({to_s})",
    "$__fromTime_ms": "fromUnixTimestamp64Milli({from_ms})",
    "$__toTime_ms": "fromUnixTimestamp64Milli({to_ms})",
    "$__interval_s": "{step_s}",
}
_FIELDS = {
    "{start}": "$__fromTime",
    "{end}": "$__toTime",
    "{start_ms}": "$__fromTime_ms",
    "{end_ms}": "$__toTime_ms",
    "{seconds}": "$__interval_s",
    "{step}": "$__interval_ms",
}
_FORMATS = {
    "": "ms",
    "date:seconds": "s",
    "date": "iso",
    "date:iso": "iso",
    "date:YYYY-MM-DD": "date",
}
_ALTINITY_TIMES = {"$from": "{from_s}", "$to": "{to_s}", "$interval": "{step_s}"}
_BY_TYPE = {
    "DATETIME": ("toDateTime({})", "(intDiv(toUInt32({}), $interval) * $interval) * 1000"),
    "DATETIME64": (
        "toDateTime64({}, 3)",
        "intDiv(toFloat64({}) * 1000, $interval * 1000) * ($interval * 1000)",
    ),
    "TIMESTAMP": ("{}", "(intDiv({}, $interval) * $interval) * 1000"),
}
"""How Altinity's plugin writes an end of the range, and `$timeSeries`."""


def sql_template(
    query: str, plugin: SqlPlugin, target: Node, variables: Variables, clock: Clock
) -> Template:
    if plugin is SqlPlugin.ALTINITY:
        macros, times = _altinity(target, variables, clock), dict(_ALTINITY_TIMES)
        step = int(expand_altinity("$__interval_ms", target, variables, clock))
    else:
        macros, times, step = _official(), dict(_OFFICIAL_TIMES), clock.step
    times["$__interval_ms"] = "{step_ms}"
    saved, values, unset = SqlValues(variables, plugin, clock.dialect, query), {}, set()
    for match in REFERENCE.finditer(query):
        reference = Reference.of(match)
        name = reference.name
        if name in ("__from", "__to") and reference.format in _FORMATS:
            times[match[0]] = f"{{{name[2:]}_{_FORMATS[reference.format]}}}"
        elif name == "__interval_ms":
            times[match[0]] = "{step_ms}"
        elif match[0] not in macros and match[0] not in times:
            with suppress(QueryError):
                if (text := saved.text(reference)) is not None:
                    values[match[0]] = text
            if name in variables.declared and (
                variables.selects_all(name) or not variables.text(Reference(name))
            ):
                unset.add(match[0])
    ad_hoc = any(variable.kind == "adhoc" for variable in variables.declared.values())
    step = max(step, SECOND) if plugin is SqlPlugin.ALTINITY else step
    return Template(query, macros, times, values, frozenset(unset), clock.time.span, step, ad_hoc)


def _official() -> dict[str, str]:
    macros = {"$__conditionalAll": ""}
    for name, text in CLICKHOUSE_MACROS.items():
        if f"$__{name}" not in _OFFICIAL_TIMES and "{width" not in text:
            for field, spelling in _FIELDS.items():
                text = text.replace(field, spelling)
            macros[f"$__{name}"] = text
    return macros


def _altinity(target: Node, variables: Variables, clock: Clock) -> dict[str, str]:
    macros = {"$conditionalTest": ""}
    for name in ("$table", "$dateTimeCol", "$dateCol"):
        with suppress(QueryError):
            text = expand_altinity(name, target, variables, clock)
            macros |= {} if "{" in text else {name: text}
    forms = _BY_TYPE.get(target["dateTimeType"].text("") or "DATETIME")
    if forms and (time := macros.get("$dateTimeCol")):
        start, end = forms[0].format("$from"), forms[0].format("$to")
        day = macros.get("$dateCol")
        days = f"{day} >= toDate($from) AND {day} <= toDate($to) AND " if day else ""
        macros["$timeFilter"] = f"{days}{time} >= {start} AND {time} <= {end}"
        macros["$timeSeries"] = forms[1].format(time)
    return macros
