"""What DuckDB says of SQL without running it, over empty tables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from planner.ir.facts import Table
from planner.ir.tables import column_label

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Unbound(Exception):
    """DuckDB rejects the SQL."""


@cache
def _connection() -> DuckDBPyConnection:
    import duckdb

    closed = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
    connection = duckdb.connect(
        config={"python_enable_replacements": False, "threads": 1, **dict.fromkeys(closed, False)}
    )
    return connection.execute("SET TimeZone = 'UTC'")


def column_types(query: str, tables: Mapping[str, Table]) -> tuple[str, ...]:
    """DuckDB's names for the types of a query's columns. Its tables must be declared."""
    words = set(re.findall(r"\w+", query.lower()))

    def empty(name: str, table: Table) -> str:
        # Binding takes time for each column, and a query names few.
        used = [n for n in table.columns if n in words or not n.isidentifier()] or table.columns
        cells = (
            f"CAST(NULL AS {_stored(table.columns[n].type)}) AS {column_label(n)}" for n in used
        )
        return f"{column_label(name)} AS (SELECT {', '.join(cells)})"

    listed = ", ".join(empty(name, table) for name, table in tables.items())
    return _types(f"WITH {listed} FROM ({query}\n)" if listed else query)


def _stored(declared: str) -> str:
    return re.sub("TIMESTAMPTZ|TIMESTAMP WITH TIME ZONE", "TIMESTAMP", declared)


@lru_cache(maxsize=4096)
def _types(query: str) -> tuple[str, ...]:
    import duckdb

    try:
        return tuple(map(str, _connection().sql(query).types))
    except (duckdb.Error, UnicodeError, TypeError) as error:
        raise Unbound(str(error).splitlines()[0][:300]) from None


@lru_cache(maxsize=4096)
def constant_value(expression: str) -> Any:
    """Of an expression that reads no table."""
    import duckdb

    try:
        return _connection().sql(f"SELECT {expression}").fetchall()[0][0]
    except (duckdb.Error, UnicodeError, TypeError) as error:
        raise Unbound(str(error).splitlines()[0][:300]) from None


@cache
def function_kinds() -> dict[str, str]:
    """Which functions are an `aggregate`, and which `volatile`. A macro may hide an aggregate."""
    listing = """SELECT DISTINCT function_name, if(stability = 'VOLATILE', 'volatile',
    function_type),
        macro_definition FROM duckdb_functions()
        WHERE function_type IN ('aggregate', 'macro') OR stability = 'VOLATILE'"""
    rows = _connection().sql(listing).fetchall()
    kinds = {name: kind for name, kind, _ in rows if kind != "macro"}
    for _ in range(2):  # A macro may call another.
        for name, _, body in rows:
            if "aggregate" in map(kinds.get, re.findall(r'(\w+)"?\(', body or "")):
                kinds[name] = "aggregate"
    return kinds
