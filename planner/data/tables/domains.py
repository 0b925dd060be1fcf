"""What a column can hold, by the type that it was declared with in its own dialect."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.ir.facts import Column
from planner.runtime.tables.database import connect, lock

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ZONED = "TIMESTAMP WITH TIME ZONE"
_CLICKHOUSE_RANGES = {
    "DATE": ("1970-01-01", "2149-06-06"),
    "TIMESTAMP": ("1970-01-01 00:00:00", "2106-02-07 06:28:15"),
}
"""Of Date and DateTime. Past these ClickHouse would wrap around."""


@dataclass(frozen=True, slots=True)
class Domain:
    """The values that a column can hold."""

    type: str
    """As DuckDB stores them."""
    nullable: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    """An enum's, by each text that stands for one."""
    zone: str = ""
    """Of a time that names none."""
    digits: int | None = None
    """Of a second's fraction."""
    years: tuple[str, str] | None = None
    """The first and the last time."""
    truncates: bool = False
    """Whether digits that do not fit are cut off, and not rounded."""
    empty_is_text: bool = False
    """Whether a cell with nothing in it is the empty text."""
    length: int = 0
    """The most characters of a text, or 0 for any number."""
    is_jsonb: bool = False
    """Whether a document is kept as PostgreSQL prints it."""


def domain_of(column: Column) -> Domain:
    stored = Domain(proper_type(column.type).replace(ZONED, "TIMESTAMP"), column.nullable)
    if not (declared := column.declared):
        return stored
    from planner.frontend.sql.binding.types import Kind
    from planner.frontend.sql.languages import language_of

    language = language_of(Dialect(declared.dialect))
    assert language
    type_ = language.stored("", column).type
    stored = replace(
        stored,
        labels={label: label for label, _ in type_.labels},
        digits=type_.scale if type_.kind in (Kind.TIMESTAMP, Kind.INSTANT) else None,
        length=type_.precision if type_.kind is Kind.TEXT else 0,
        is_jsonb=declared.type.lower() == "jsonb",
    )
    if declared.dialect != Dialect.CLICKHOUSE:
        return stored
    is_narrow = type_.kind in (Kind.DATE, Kind.TIMESTAMP) and not type_.name
    return replace(
        stored,
        labels={str(number): label for label, number in type_.labels} | stored.labels,
        zone=type_.zone,
        years=_CLICKHOUSE_RANGES.get(stored.type) if is_narrow else None,
        truncates=True,
        empty_is_text=not column.nullable,
    )


@cache
def proper_type(declared: str) -> str:
    """The one spelling that DuckDB gives a type, which is safe to put in SQL."""
    import duckdb

    try:
        return str(_types().sqltype(declared))
    except duckdb.Error:
        raise InputError(f"DuckDB has no type {declared!r:.60}") from None


@cache
def _types() -> DuckDBPyConnection:
    return lock(connect())
