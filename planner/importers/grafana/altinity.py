"""The macros of Altinity's plugin for ClickHouse. A target's options name its table and columns."""

import re
from collections.abc import Mapping

from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.importers.grafana.macro_calls import MacroCall, expand
from planner.importers.grafana.macros import Clock, macro_interval
from planner.importers.grafana.statement_macros import Statement, statement_of
from planner.importers.grafana.variables import Reference, Variables
from planner.importers.node import Node
from planner.ir.time import DAY, SECOND

_IN_MILLISECONDS = {
    "DATETIME": "toUInt32({0}) * 1000",
    "DATETIME64": "toFloat64({0}) * 1000",
    "TIMESTAMP": "{0} * 1000",
    "FLOAT": "{0} * 1000",
    "TIMESTAMP64_3": "{0}",
    "TIMESTAMP64_6": "{0} / 1000",
    "TIMESTAMP64_9": "{0} / 1000000",
}
"""A time column as a number, by the target's `dateTimeType`."""
_PER_SECOND = {"TIMESTAMP64_3": 10**3, "TIMESTAMP64_6": 10**6, "TIMESTAMP64_9": 10**9}
_OVER_BUCKETS = {
    "$rate": ("Rate", "{0} / {elapsed}"),
    "$perSecond": ("_PerSecond", "if({rise} < 0, nan, {rise} / {elapsed})"),
    "$delta": ("_Delta", "{rise}"),
    "$increase": ("_Increase", "if({rise} < 0, 0, {rise})"),
}
"""What each adds to a column's name, and makes of its value in a bucket."""
_UNMATCHED = re.compile(
    r"\$((rate|perSecond|delta|increase)Columns(Aggregated)?|lttb(Ms)?|naturalTimeSeries)"
)


def expand_altinity(query: str, target: Node, variables: Variables, clock: Clock) -> str:
    """All but `$unescape`, which applies to a variable's value."""
    macros = _Macros(target, variables, clock)
    if statement := statement_of(query, {"$columns", "$columnsMs", *_OVER_BUCKETS}):
        query = statement.before + macros.select(statement)
    return expand(query, Dialect.CLICKHOUSE, macros.expansion)


def expand_unescape(query: str) -> str:
    def unquoted(call: MacroCall) -> str | None:
        return ",".join(call.written).replace("'", "") if call.name == "$unescape" else None

    return expand(query, Dialect.CLICKHOUSE, unquoted)


def settle_test(call: MacroCall, variables: Variables) -> str:
    """`$conditionalTest(sql, $variable)`, which may have other SQL before the variable."""
    *parts, last = call.written or [""]
    if not parts or not (reference := Reference.whole(last)):
        raise QueryError(Refusal.SYNTAX, f"{call.name} needs some SQL, and then a variable")
    variable = variables.declared.get(reference.name)
    if variable is None:
        raise QueryError(Refusal.VARIABLE, f"{call.name} tests ${reference.name}, which is none")
    given, otherwise = (
        parts if len(call.arguments) == len(parts) + 1 == 3 else (",".join(parts), "")
    )
    if variable.kind == "query":
        is_unset = variables.selects_all(reference.name)
    else:
        is_unset = variable.kind in ("textbox", "custom") and not variables.text(reference)
    return " " + (otherwise if is_unset else given).strip().replace("\\,", ",") + " "


class _Macros:
    def __init__(self, target: Node, variables: Variables, clock: Clock) -> None:
        self._target, self._variables, self._clock = target, variables, clock
        self._type = target["dateTimeType"].text("") or "DATETIME"
        if self._type not in _IN_MILLISECONDS:
            raise QueryError(Refusal.SETTING, f"`dateTimeType` {self._type!r:.40} is not known")
        self._factor = int(
            target["intervalFactor"].number(0, 1e6) if target["intervalFactor"] else 1
        )
        own = Reference.whole(target["interval"].text(""))
        step = "" if own and own.name == "__interval" else variables.setting(target["interval"])
        step = step or variables.built_in["__interval"]
        self._step = macro_interval("`interval`", step) * max(1, self._factor)
        self._seconds = max(1, self._step // SECOND)

    def expansion(self, call: MacroCall) -> str | None:
        name = call.name.removeprefix("$")
        if _UNMATCHED.fullmatch(call.name):
            raise QueryError(Refusal.UNSUPPORTED, f"the macro {call.name} is not supported")
        text = self._text(name, call)
        if text and name in self._variables.declared and call.name not in text:
            cause = f"{call.name} is both a variable and a macro, and versions of the plugin differ"
            raise QueryError(Refusal.VARIABLE, f"{cause} on which wins; rename the variable")
        return text

    def _text(self, name: str, call: MacroCall) -> str | None:
        match name:
            case "table":
                database = self._target["database"].text("")
                names = ["database"] * (database not in ("", "default")) + ["table"]
                return ".".join(self._option(key, call) for key in names)
            case "dateCol" | "dateTimeCol":
                return self._option(f"{name}DataType", call)
            case "from" | "to":
                return f"toUnixTimestamp({self._edge(start=name == 'from')})"
            case "interval":
                return str(self._seconds)
            case "__interval_ms":
                return str(self._step)
            case "adhoc":
                return "1"
            case "timeSeries" | "timeSeriesMs":
                column = self._option("dateTimeColDataType", call)
                width = self._step if name.endswith("Ms") else self._seconds * SECOND
                if name == "timeSeries" and self._type in ("DATETIME", "TIMESTAMP"):
                    seconds = _IN_MILLISECONDS[self._type].removesuffix(" * 1000").format(column)
                    return f"(intDiv({seconds}, {self._seconds}) * {self._seconds}) * 1000"
                return f"(intDiv({_IN_MILLISECONDS[self._type].format(column)}, {width}) * {width})"
            case "timeFilter" | "timeFilterMs":
                edges = self._edges(rounded=name == "timeFilter")
                test = self._between(self._option("dateTimeColDataType", call), edges)
                if not self._target["dateColDataType"].text(""):
                    return test
                day, days = self._option("dateColDataType", call), self._edges(rounded=True)
                return f"{day} >= toDate({days[0]}) AND {day} <= toDate({days[1]}) AND {test}"
            case "timeFilterByColumn" | "timeFilter64ByColumn":
                if len(call.arguments) != 1:
                    raise call.needs(1)
                # The plugin widens a rounded range, so that its first and last points are whole.
                margin = f" INTERVAL {2 * self._round() - 1} second"
                first, last = self._edges(rounded=True)
                edges = (
                    (f"{first} -{margin}", f"{last} +{margin}") if self._round() else (first, last)
                )
                return self._between(call.arguments[0], edges)
            case _:
                return None

    def select(self, statement: Statement) -> str:
        call, clauses = statement.call, dict(statement.clauses)
        unit = "Ms" * (call.name == "$columnsMs")
        condition = clauses.pop("where", "")[len("where") :]
        rows = f"{clauses.pop('from')} WHERE $timeFilter{unit}{condition and ' AND'}{condition}"
        if len(re.findall("(?i)where", " ".join(statement.clauses.values()))) != bool(condition):
            cause = f"{call.name} would put its time filter after each WHERE; write the query out"
            raise QueryError(Refusal.UNSUPPORTED, cause)
        if call.name in _OVER_BUCKETS:
            _refuse_clauses(call, clauses)
            return self._over_buckets(call, rows)
        if len(call.arguments) != 2:
            raise call.needs(2)
        key, value = (_alias(call, argument) for argument in call.arguments)
        order = clauses.pop("order", "")
        group, having = clauses.pop("group", f"GROUP BY t, {key}"), clauses.pop("having", "")
        _refuse_clauses(call, clauses)
        inner = (
            f"SELECT $timeSeries{unit} AS t, {', '.join(call.arguments)} {rows} {group} {having}"
        )
        return (
            f"SELECT t, groupArray(({key}, {value})) AS groupArr "
            f"FROM ({inner} {order or f'ORDER BY t, {key}'}) GROUP BY t ORDER BY t"
        )

    def _over_buckets(self, call: MacroCall, rows: str) -> str:
        """The plugin takes the buckets in the order of a subquery. Here a window names it."""
        if not call.arguments:
            raise call.needs(1)
        values = call.arguments
        if call.name != "$rate":
            values = [f"max({value}) AS max_{n}" for n, value in enumerate(values)]

        def rise(name: str) -> str:
            first = 0 if self._target["useWindowFuncForMacros"].is_true() else name
            return f"({name} - lagInFrame({name}, 1, {first}) OVER (ORDER BY t))"

        (suffix, template), elapsed = _OVER_BUCKETS[call.name], f"({rise('t')} / 1000)"
        shown = ", ".join(
            f"{template.format(name, rise=rise(name), elapsed=elapsed)} AS {name}{suffix}"
            for name in (_alias(call, value) for value in values)
        )
        inner = f"SELECT $timeSeries AS t, {', '.join(values)} {rows} GROUP BY t"
        return f"SELECT t, {shown} FROM ({inner}) ORDER BY t"

    def _option(self, key: str, call: MacroCall) -> str:
        """A name, which may also be an expression or hold a variable."""
        if not (text := self._target[key].text("").strip()):
            raise QueryError(Refusal.SETTING, f"{call.name} needs the target's `{key}`")
        is_sql = "$" in text or (key.endswith("Type") and re.search(r"\(.*\)|[-+*/]", text))
        return text if is_sql or text.isidentifier() else "`" + text.replace("`", "``") + "`"

    def _round(self) -> int:
        """The seconds to which the range's ends are rounded down, or zero."""
        text = self._target["round"].text("")
        if text == "$step":
            seconds = self._seconds
        elif re.fullmatch(r"0*[a-z]*", text):
            return 0
        else:
            seconds = -(-macro_interval("`round`", text) * max(1, self._factor) // SECOND)
        if DAY % (seconds * SECOND):
            raise QueryError(Refusal.SETTING, f"a `round` of {seconds}s does not divide a day")
        return seconds

    def _edge(self, *, start: bool) -> str:
        edge, seconds = self._clock.edge(start=start), self._round()
        return f"toStartOfInterval({edge}, INTERVAL {seconds} second)" if seconds else edge

    def _edges(self, *, rounded: bool) -> tuple[str, str]:
        edge = self._edge if rounded else self._clock.edge
        return edge(start=True), edge(start=False)

    def _between(self, column: str, edges: tuple[str, str]) -> str:
        first, last = edges
        if not self._type.startswith("DATETIME"):
            factor = f"{_PER_SECOND[self._type]} * " if self._type in _PER_SECOND else ""
            first, last = (f"{factor}toUnixTimestamp({edge})" for edge in edges)
        return f"{column} >= {first} AND {column} <= {last}"


def _alias(call: MacroCall, argument: str) -> str:
    if argument.endswith(")"):
        raise QueryError(Refusal.SYNTAX, f"{call.name} needs an alias for {argument:.60}")
    return argument.split()[-1]


def _refuse_clauses(call: MacroCall, clauses: Mapping[str, str]) -> None:
    for word in clauses:
        raise QueryError(Refusal.UNSUPPORTED, f"{word.upper()} after {call.name} is not supported")
