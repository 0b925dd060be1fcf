"""Puts a constant where a query reads the clock, since no engine lets its clock be set."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import Token, TokenKind, tokens
from planner.ir.time import EPOCH

STANDARD_CLOCKS = {
    "now": "TIMESTAMPTZ",
    "transaction_timestamp": "TIMESTAMPTZ",
    "statement_timestamp": "TIMESTAMPTZ",
    "clock_timestamp": "TIMESTAMPTZ",
    "current_timestamp": "TIMESTAMPTZ",
    "localtimestamp": "TIMESTAMP",
    "current_date": "DATE",
    "current_time": "TIMETZ",
    "localtime": "TIME",
}
"""The type of each function that reads the clock in PostgreSQL."""
_DUCKDB_CLOCKS = {
    **STANDARD_CLOCKS,
    "get_current_timestamp": "TIMESTAMPTZ",
    "current_localtimestamp": "TIMESTAMP",
    "today": "DATE",
    "get_current_time": "TIMETZ",
    "current_localtime": "TIME",
}
_KEYWORDS = {"current_timestamp", "localtimestamp", "current_date", "current_time", "localtime"}
"""These need no parentheses."""
_NAMES = {*_DUCKDB_CLOCKS, "now64", "utctimestamp", "utc_timestamp", "curdate", "yesterday"}
_NAMES |= {"age", "ago", "untyped"}
_EDGE = re.compile(r"now\(\)|\(now\(\) - INTERVAL '(\d+) (\w*seconds)'\)")
"""An end of a panel's time range, which Grafana's plugin for PostgreSQL sends in quotes."""


def at_time(sql: str, dialect: Dialect, now: datetime) -> str:
    """`now` is in UTC.

    >>> at_time("SELECT today(), 'now()', now", Dialect.CLICKHOUSE, datetime(2024, 3, 12))
    "SELECT toDate('2024-03-12'), 'now()', now"
    """
    code = [
        token
        for token in tokens(sql, dialect)
        if token.kind not in (TokenKind.SPACE, TokenKind.COMMENT)
    ]
    pieces, copied = [], 0
    for place, token in enumerate(code):
        name = token.text.lower()
        before = code[place - 1].text.lower() if place else ""
        if token.start < copied or before in (".", "as") or not name.isidentifier():
            continue
        call = _call(code, place + 1) if name in _NAMES else []
        if not call and name not in _KEYWORDS:
            continue
        if name == "untyped" and (ago := _EDGE.fullmatch("".join(_arguments(sql, call)))):
            time = now - timedelta(**{ago[2] or "seconds": int(ago[1] or 0)})
            pieces += [sql[copied : token.start], f"'{time.isoformat()}Z'"]
            copied = call[-1].end
            continue
        arguments = [at_time(text, dialect, now) for text in _arguments(sql, call)]
        if constant := _constant(name, arguments, dialect, now):
            pieces += [sql[copied : token.start], constant]
            copied = (call or [token])[-1].end
    return "".join([*pieces, sql[copied:]])


def _call(code: Sequence[Token], opening: int) -> list[Token]:
    """A call's own parentheses and commas. There are none where it is not a call."""
    if opening == len(code) or code[opening].text != "(":
        return []
    marks, depth = [code[opening]], 0
    for token in code[opening + 1 :]:
        if not depth and token.text in (",", ")"):
            marks.append(token)
            if token.text == ")":
                return marks
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
    return []


def _arguments(sql: str, call: Sequence[Token]) -> list[str]:
    texts = (sql[left.end : right.start] for left, right in pairwise(call))
    return [text for text in texts if text.strip()]


def _constant(name: str, arguments: list[str], dialect: Dialect, now: datetime) -> str | None:
    if dialect is Dialect.CLICKHOUSE:
        return _in_clickhouse(name, arguments, now)
    instant = f"TIMESTAMPTZ '{now}+00'"
    if name == "age" and len(arguments) == 1:
        return f"age(TIMESTAMP '{now.date()}', {arguments[0]})"
    if dialect is Dialect.DUCKDB:
        if name == "ago" and len(arguments) == 1:
            return f"({instant} - CAST({arguments[0]} AS INTERVAL))"
        kind = None if arguments else _DUCKDB_CLOCKS.get(name)
        local = f"TIMESTAMP '{now}'" if kind in ("TIME", "DATE") else instant
        return kind and f"CAST({local} AS {kind})"
    if name not in STANDARD_CLOCKS or len(arguments) > (name in _KEYWORDS):
        return None
    # These functions return their argument. They give the column the name that it would have had.
    precision = "".join(f"({digits})" for digits in arguments)
    return f'clock."{name}"(CAST({instant} AS {STANDARD_CLOCKS[name]}{precision}))'


def _in_clickhouse(name: str, arguments: list[str], now: datetime) -> str | None:
    seconds = (now - EPOCH) // timedelta(seconds=1)
    match name:
        case "now" | "current_timestamp" | "localtimestamp":
            return f"toDateTime({', '.join([str(seconds), *arguments])})"
        case "utctimestamp" | "utc_timestamp":
            return f"toDateTime({seconds}, 'UTC')"
        case "now64":
            instant = f"toDecimal128('{seconds}.{now.microsecond:06}', 6)"
            return f"toDateTime64({', '.join([instant, *(arguments or ['3'])])})"
        case "today" | "curdate" | "current_date" if not arguments:
            return f"toDate('{now.date()}')"
        case "yesterday" if not arguments:
            return f"toDate('{now.date() - timedelta(days=1)}')"
        case _:
            return None
