"""The generated tables as a workload declares them: by `CREATE TABLE`, or under `sources`."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from fuzz.case import Document
from fuzz.queries.choices import Choices
from fuzz.queries.tables import EVENTS, USERS, columns, ddl
from planner.frontend.sql.dialects import Dialect
from planner.importers import load_document
from planner.ir.facts import Table

_ALWAYS = ("id", "city", "path")
"""Witnesses need two columns of text."""
_ONLY_IN_CLICKHOUSE = ("severity", "attrs")
"""`sources` has no name for their types in the other dialects."""


def created(dialect: Dialect) -> Document:
    """The keys of a workload file that give every column in the engine's own type."""
    return {"schema": {"dialect": dialect.value, "sql": ddl(dialect)}}


def tour_tables(dialect: Dialect) -> Mapping[str, Table]:
    return tables_of(created(dialect))


def tables_of(keys: Document) -> Mapping[str, Table]:
    return _loaded(json.dumps(keys))


@lru_cache(maxsize=8)
def _loaded(keys: str) -> Mapping[str, Table]:
    query = {"sql": "SELECT 1", "dialect": Dialect.DUCKDB.value}
    return load_document({**json.loads(keys), "queries": [query]}).facts.tables


def sources(dialect: Dialect, choose: Choices) -> dict[str, Any]:
    """Their sizes, their time column, and some columns' types and nullability vary."""
    native = dialect is Dialect.CLICKHOUSE and not choose.one_in(5)
    events, users = (_columns(table, native=native) for table in (EVENTS, USERS))
    for column in (*events.values(), *users.values()):
        column["distinct"] = 10
    for name in ("city", "status", "path", "user_id", "level"):
        events[name]["distinct"] = choose((5, 2, 3, 50))
    events["ip"]["distinct"] = choose((100_000, 1_000, 10_000_000, 10))
    events["latency"] |= {"distinct": 1_000_000, "non_negative": not choose.one_in(3)}
    events["bytes"] |= {"distinct": 10_000, "non_negative": True}
    for name in ("latency", "bytes", "delta", "status", "path", "ip", "ts"):
        if choose.one_in(3):
            events[name] |= {"type": f"Nullable({events[name]['type']})"} if native else {}
        elif not native:
            events[name]["nullable"] = False
    time = choose((*["ts"] * 6, "ts3", "tz"))
    rate = choose((10_000, 100, 1_000, 1_000_000, 1))
    sizes = {"rows_per_second": rate, "rows": rate * 10**6}
    return {
        EVENTS: {"type": "table", "time_column": time, **sizes, "columns": events},
        USERS: {"type": "table", "rows_per_second": 1, "rows": 4, "columns": users},
    }


def _columns(table: str, *, native: bool) -> dict[str, dict[str, object]]:
    if native:
        return {name: {"type": type_} for name, type_ in columns(table, Dialect.CLICKHOUSE).items()}
    listed = columns(table, Dialect.DUCKDB).items()
    return {
        name: {"type": type_.removesuffix(" NOT NULL")}
        for name, type_ in listed
        if name not in _ONLY_IN_CLICKHOUSE
    }


def only_used(declared: Document, texts: Iterable[str]) -> dict[str, Any]:
    """Without the tables and columns that no text names. Each costs time in every check."""
    words = {*re.findall(r"\w+", " ".join(texts)), *_ALWAYS}
    return {
        name: {**table, "columns": {c: facts for c, facts in table["columns"].items() if c in used}}
        for name, table in declared.items()
        for used in [{*words, table.get("time_column")}]
        if name in words
    }
