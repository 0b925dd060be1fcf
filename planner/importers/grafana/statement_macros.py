"""Macros that stand for a whole SELECT, and take in the clauses that follow them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import Token, TokenKind, tokens
from planner.importers.grafana.macro_calls import MacroCall

_CLAUSES = ("where", "group", "having", "order", "limit", "settings")
_SINCE_LAST = "(t - lagInFrame(t, 1, t) OVER w)"
_RISE = "(max({0}) - lagInFrame(max({0}), 1, max({0})) OVER w)"
_COLUMNS = {
    "$__columns": "{0}",
    "$__rateColumns": f"if({_SINCE_LAST} = 0, nan, {{0}} / {_SINCE_LAST})",
    "$__perSecondColumns": f"if({_SINCE_LAST} = 0 OR {_RISE} < 0, nan, {_RISE} / {_SINCE_LAST})",
    "$__increaseColumns": f"if({_SINCE_LAST} = 0 OR {_RISE} < 0, nan, toFloat64{_RISE})",
}
"""The value that each macro of Grafana's ClickHouse plugin gives for a bucket and a key."""


@dataclass(frozen=True, slots=True)
class Statement:
    before: str
    call: MacroCall
    clauses: dict[str, str]
    """By its first word in lower case, each clause after the call, with that word."""


def statement_of(query: str, names: Container[str]) -> Statement | None:
    """The query's call of one of those macros, if it has one outside of all parentheses."""
    found = tokens(query, Dialect.CLICKHOUSE, r"\$?\w++|.")
    query = "".join(" " if token.kind is TokenKind.COMMENT else token.text for token in found)
    query = query.rstrip().removesuffix(";")
    outer = list(_outermost(query))
    place = next((n for n, token in enumerate(outer) if token.text in names), None)
    if place is None:
        return None
    macro, *rest = outer[place:]
    if [token.text.lower() for token in rest[:3]] != ["(", ")", "from"]:
        raise QueryError(Refusal.SYNTAX, f"{macro.text} needs its arguments, and then FROM")
    starts = {"from": rest[2].start}
    for token in rest[3:]:
        if token.text.lower() in _CLAUSES:
            starts.setdefault(token.text.lower(), token.start)
    ends = [*list(starts.values())[1:], len(query)]
    clauses = {
        word: query[starts[word] : end].strip() for word, end in zip(starts, ends, strict=True)
    }
    arguments = _split(query[rest[0].end : rest[1].start], ",")
    return Statement(query[: macro.start], MacroCall(macro.text, arguments), clauses)


def expand_columns(query: str) -> str:
    """`$__columns(time, key, value) FROM …` and its kin: a row for each bucket and key."""
    if not (statement := statement_of(query, _COLUMNS)):
        return query
    call, clauses = statement.call, statement.clauses
    if len(call.arguments) != 3:
        raise call.needs(3)
    if "group" in clauses:
        raise QueryError(Refusal.SYNTAX, f"{call.name} writes its own GROUP BY; remove this one")
    time, key, value = call.arguments
    (key, label), (value, alias) = _aliased(key, "metric"), _aliased(value, "value")
    condition = f" AND ({clauses['where'][len('where') :].strip()})" if "where" in clauses else ""
    window = f"PARTITION BY {label} ORDER BY t ROWS BETWEEN 1 PRECEDING AND CURRENT ROW"
    parts = [
        f"SELECT $__timeInterval({time}) AS t, toString({key}) AS {label},",
        f"{_COLUMNS[call.name].format(value)} AS {alias}",
        f"{clauses['from']} WHERE $__timeFilter({time}){condition} GROUP BY t, {label}",
        clauses.get("having"),
        f"WINDOW w AS ({window})" * (call.name != "$__columns"),
        clauses.get("order", f"ORDER BY t, {label}"),
        clauses.get("limit"),
        clauses.get("settings"),
    ]
    return statement.before + " ".join(filter(None, parts))


def _aliased(argument: str, default: str) -> tuple[str, str]:
    *expression, last = _split(argument, "as")
    return (" AS ".join(expression), last) if expression else (last, default)


def _split(text: str, separator: str) -> list[str]:
    marks = [token for token in _outermost(text) if token.text.lower() == separator]
    starts, ends = [0, *(mark.end for mark in marks)], [*(m.start for m in marks), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _outermost(text: str) -> Iterator[Token]:
    """The tokens that are in no brackets, with the brackets themselves."""
    depth = 0
    for token in tokens(text, Dialect.CLICKHOUSE, r"\$?\w++|."):
        depth -= token.text in (")", "]")
        if not depth and token.kind is not TokenKind.SPACE:
            yield token
        depth += token.text in ("(", "[")
