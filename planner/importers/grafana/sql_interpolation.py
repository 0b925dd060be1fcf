"""Filling a SQL query's variables in. One that a column is compared with stays a parameter."""

import re
from collections.abc import Sequence

from planner.frontend import QueryError, Refusal
from planner.frontend.promql.prescan import check_length
from planner.frontend.sql.tokens import Token, TokenKind, tokens
from planner.importers.grafana.altinity import expand_altinity, expand_unescape, settle_test
from planner.importers.grafana.interpolation import (
    ASSUMED_DURATION,
    ASSUMED_NUMBER,
    Interpolated,
    undeclared,
)
from planner.importers.grafana.macro_calls import MacroCall, expand
from planner.importers.grafana.macros import Clock, expand_time_macros, settle_all, unknown_macro
from planner.importers.grafana.sql_plugins import SQL_PLUGINS, SqlPlugin
from planner.importers.grafana.sql_values import SqlValues
from planner.importers.grafana.statement_macros import expand_columns
from planner.importers.grafana.variables import REFERENCE, Reference, Variables
from planner.importers.node import Node

_PLAIN = re.sub(r"\?P<\w+>", "?:", REFERENCE.pattern) + r"|\w++|[<>!=]=|<>|."
_EQUALITIES = ("=", "==", "!=", "<>")
_BEFORE_NAMES = ("select", "distinct", "from", "join", "by", "where", "and", "or", ".", ",", "(")
_EDGES = {"__from": True, "__to": False}
"""Whether each of Grafana's variables for the time range is its start."""
_OF_THE_VIEWER = ("__timezone", "__user", "__org", "__dashboard", "__name", "__url_time_range")
_CONDITIONALS = {"$__conditionalAll": settle_all, "$conditionalTest": settle_test}


def interpolate_sql(
    query: str, plugin: SqlPlugin, target: Node, variables: Variables, clock: Clock
) -> Interpolated:
    check_length(len(query))
    _refuse_ad_hoc_filters(plugin, variables)
    result, values = Interpolated(), SqlValues(variables, plugin, clock.dialect, query)

    def settle(call: MacroCall) -> str | None:
        if call.name not in _CONDITIONALS:
            return None
        tested = REFERENCE.finditer("".join(call.written[-1:]))
        result.replaced.update(Reference.of(match).name for match in tested)
        return _CONDITIONALS[call.name](call, variables)

    query = expand(query, clock.dialect, settle)
    if plugin is SqlPlugin.ALTINITY:
        query = expand_altinity(query, target, variables, clock)
        text = expand_unescape(_with_values(query, values, clock, result))
        result.text = expand(text, clock.dialect, _refuse_macro)
    else:
        text = _with_values(query, values, clock, result)
        text = expand_columns(text) if plugin is SqlPlugin.CLICKHOUSE else text
        result.text = expand_time_macros(text, clock)
    return result


def _refuse_macro(call: MacroCall) -> None:
    if call.name.startswith("$__"):
        raise unknown_macro(call)


def _refuse_ad_hoc_filters(plugin: SqlPlugin, variables: Variables) -> None:
    """ClickHouse's plugins add them to every query. PostgreSQL's does not."""
    for name, variable in variables.declared.items():
        if plugin is SqlPlugin.POSTGRES or variable.kind != "adhoc":
            continue
        source = variable.spec["datasource"]
        kind = source["type"].text("") if "type" in source else ""
        if variable.spec["filters"].value and (not kind or plugin in SQL_PLUGINS.get(kind, ())):
            cause = f"the ad hoc filters saved in ${name} would apply to it, and are not read"
            raise QueryError(Refusal.VARIABLE, f"{cause}; save the dashboard without them")


def _with_values(query: str, values: SqlValues, clock: Clock, result: Interpolated) -> str:
    found = list(tokens(query, clock.dialect, _PLAIN))
    code = [token for token in found if token.kind not in (TokenKind.SPACE, TokenKind.COMMENT)]
    filler = _Filler(values, clock, code, result)
    filled, length = {}, 0
    for at, token in enumerate(code):
        filled[token.start] = filler.text_for(at)
        check_length(length := length + len(filled[token.start]))
    return "".join(filled.get(token.start, token.text) for token in found)


class _Filler:
    def __init__(
        self, values: SqlValues, clock: Clock, code: Sequence[Token], result: Interpolated
    ) -> None:
        self._values, self._variables = values, values.variables
        self._clock, self._code, self._result = clock, code, result

    def text_for(self, at: int) -> str:
        token = self._code[at]
        mark = token.text[0] if token.kind in (TokenKind.STRING, TokenKind.QUOTED_NAME) else ""
        inside = token.text[1:-1] if mark else token.text
        reference = Reference.whole(inside) if inside == inside.strip() else None
        if reference and mark in ("", "'"):
            name = reference.name
            if name in _EDGES:
                return self._edge(reference, at, quoted=bool(mark))
            if self._is_compared(at) and self._is_value(reference, quoted=bool(mark)):
                parameter = self._variables.parameter(name)
                if parameter and name in self._variables.declared:
                    self._result.parameters[name] = parameter
                    return f"'${{{name}}}'"
        if mark:
            return self._quoted(token.text)
        return self._bare(reference, at) if reference else token.text

    def _word(self, at: int) -> str:
        return self._code[at].text.lower() if 0 <= at < len(self._code) else ""

    def _is_compared(self, at: int) -> bool:
        """Whether it is all that a column, or an expression, must equal or be among."""
        operator = at - 1
        if (self._word(at - 2), self._word(at - 1), self._word(at + 1)) == ("in", "(", ")"):
            operator = at - 2 - (self._word(at - 3) == "not")
        elif self._word(operator) not in _EQUALITIES or not re.match(
            r"[a-z),;]|$", self._word(at + 1)
        ):
            return False
        return not re.match(r"['\d$]|$", self._word(operator - 1))

    def _is_value(self, reference: Reference, *, quoted: bool) -> bool:
        """Where Grafana adds no quotes, a variable may hold a column's name, or any other SQL."""
        if (
            quoted
            or self._values.adds_quotes(reference)
            or self._variables.selects_all(reference.name)
        ):
            return True
        values = self._variables.values(reference.name)
        return all(re.fullmatch(r"-?[\d.]+|'.*'", value) for value in values)

    def _quoted(self, literal: str) -> str:
        mark, length = literal[-1], 0

        def fill(match: re.Match[str]) -> str:
            nonlocal length
            reference = Reference.of(match)
            value = self._values.text(reference)
            if value is None and reference.name in _EDGES:
                cause = f"${reference.name} is inside a string; use a time macro instead"
                raise QueryError(Refusal.VARIABLE, cause)
            if reference.name in _OF_THE_VIEWER:
                raise QueryError(Refusal.VARIABLE, f"${reference.name} depends on the viewer")
            if value is None and reference.name not in self._variables.declared:
                return match[0]
            if value is None:
                value = self._guess(reference.name, reference.name)
            self._result.replaced.add(reference.name)
            check_length(length := length + len(value))
            return self._values.within(mark, reference.name, value)

        return REFERENCE.sub(fill, literal)

    def _bare(self, reference: Reference, at: int) -> str:
        name, token = reference.name, self._code[at]
        value = self._values.text(reference)
        if value is None and name not in self._variables.declared:
            # It is a macro, or an array of arrays.
            if token.text.startswith(("$__", "[[")) or token.text == "$unescape":
                return token.text
            raise undeclared(name)
        self._result.replaced.add(name)
        if value is not None:
            return value
        if (quoted := self._values.spelled(reference, [name])) != name:
            return self._guess(name, quoted)
        joined = (
            at > 0 and self._code[at - 1].end == token.start and self._word(at - 1)[-1].isalnum()
        )
        named = joined or self._word(at - 1) in _BEFORE_NAMES or self._word(at - 1).endswith("_")
        return self._guess(name, name if named else ASSUMED_NUMBER)

    def _guess(self, name: str, value: str) -> str:
        if self._variables.declared[name].kind == "interval":
            value = ASSUMED_DURATION
        self._result.guesses[name] = value
        return value

    def _edge(self, reference: Reference, at: int, *, quoted: bool) -> str:
        start = _EDGES[reference.name]
        self._result.replaced.add(reference.name)
        if reference.format in ("date", "date:iso") and quoted:
            edge = self._clock.edge(start=start)
            return f"toString({edge})" if "besteffort" in self._word(at - 2) else edge
        if reference.format == "date:YYYY-MM-DD" and quoted:
            return f"CAST({self._clock.edge(start=start)} AS Date)"
        if reference.format == "date:seconds":
            return self._clock.unix_seconds(start=start)
        if not reference.format:
            return f"({self._clock.unix_seconds(start=start)} * 1000)"
        cause = f"${reference.name} in the format `{reference.format}` is not supported"
        raise QueryError(Refusal.VARIABLE, f"{cause}; use a time macro instead")
