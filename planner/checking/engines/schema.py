"""A workload's tables, as statements that create them in a real engine."""

from collections.abc import Iterator

from planner.frontend.sql.binding.types import Kind, Type, stored_type
from planner.frontend.sql.clickhouse.types import type_name
from planner.frontend.sql.dialects import Dialect
from planner.ir.facts import Column
from planner.runtime.tables.database import quoted

_POSTGRES = {
    Kind.BOOL: "boolean",
    Kind.DATE: "date",
    Kind.TIME: "time",
    Kind.TIMESTAMP: "timestamp",
    Kind.INSTANT: "timestamptz",
    Kind.INTERVAL: "interval",
    Kind.JSON: "jsonb",
    Kind.UUID: "uuid",
}
_CLICKHOUSE = {
    Kind.BOOL: "Bool",
    Kind.DATE: "Date",
    Kind.TIMESTAMP: "DateTime64(6)",
    Kind.INSTANT: "DateTime64(6)",
    Kind.UUID: "UUID",
}


def create_table(name: str, columns: dict[str, Column], dialect: Dialect) -> Iterator[str]:
    """Statements for its enums, and then for itself. A column has the type that it was declared
    with, or else the dialect's nearest."""
    listed, keys = [], []
    for label, column in columns.items():
        own = column.declared if column.declared and column.declared.dialect == dialect else None
        written = own.type if own else _nearest(column, dialect)
        if own and dialect is not Dialect.CLICKHOUSE and written.startswith("ENUM("):
            enum = quoted(own.enum.rpartition(".")[2] or f"{name}.{label}")
            yield f"CREATE TYPE {enum} AS {written.removesuffix('[]')}"
            written = enum + "[]" * written.endswith("[]")
        elif dialect is Dialect.CLICKHOUSE and column.nullable and _can_be_null(written):
            written = f"Nullable({written})"
        listed.append(f"{quoted(label)} {written}")
        keys += [quoted(label)] if own and own.key and dialect is Dialect.POSTGRES else []
    listed += [f"PRIMARY KEY ({', '.join(keys)})"] if keys else []
    engine = " ENGINE = MergeTree ORDER BY ()" * (dialect is Dialect.CLICKHOUSE)
    yield f"CREATE TABLE {quoted(name)} ({', '.join(listed)}){engine}"


def _can_be_null(written: str) -> bool:
    return not written.startswith(("Nullable", "LowCardinality", "Array", "Map", "Tuple"))


def _nearest(column: Column, dialect: Dialect) -> str:
    match dialect:
        case Dialect.CLICKHOUSE:
            return _in_clickhouse(stored_type(column.type))
        case Dialect.POSTGRES:
            return _in_postgres(stored_type(column.type))
        case Dialect.DUCKDB:
            return column.type


def _in_clickhouse(type_: Type) -> str:
    match type_.kind:
        case Kind.INT | Kind.FLOAT | Kind.DECIMAL:
            return type_name(type_.or_null(False))
        case Kind.ARRAY | Kind.MAP | Kind.TUPLE:
            return f"{type_.kind.capitalize()}({', '.join(map(_in_clickhouse, type_.parts))})"
        case _:
            return _CLICKHOUSE.get(type_.kind, "String")


def _in_postgres(type_: Type) -> str:
    match type_.kind:
        case Kind.INT:
            bits = max(16, type_.bits * (1 if type_.signed else 2))
            return f"int{bits // 8}" if bits <= 64 else "numeric"
        case Kind.FLOAT:
            return f"float{type_.bits // 8}"
        case Kind.DECIMAL:
            return f"numeric({type_.precision}, {type_.scale})"
        case Kind.ARRAY:
            return f"{_in_postgres(type_.parts[0])}[]"
        case _:
            return _POSTGRES.get(type_.kind, "text")
