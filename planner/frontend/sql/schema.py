"""Columns, from `CREATE TABLE` or from a type's name. Types come out as DuckDB spells them."""

import re
from collections.abc import Mapping
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.grammars import as_written
from planner.ir.facts import Column, Declaration

_KINDS = {
    "TIMESTAMP": "TIMESTAMP TIMESTAMPNTZ TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS DATETIME DATETIME64",
    "TIMESTAMPTZ": "TIMESTAMPTZ TIMESTAMPLTZ",
    "DATE": "DATE DATE32",
    "TIME": "TIME",
    "INTERVAL": "INTERVAL",
    "BOOLEAN": "BOOLEAN",
    "TINYINT": "TINYINT",
    "SMALLINT": "SMALLINT SMALLSERIAL",
    "INT": "INT MEDIUMINT SERIAL",
    "BIGINT": "BIGINT BIGSERIAL",
    "HUGEINT": "INT128 INT256",
    "UTINYINT": "UTINYINT",
    "USMALLINT": "USMALLINT",
    "UINTEGER": "UINT UMEDIUMINT",
    "UBIGINT": "UBIGINT",
    "UHUGEINT": "UINT128 UINT256",
    "REAL": "FLOAT",
    "DOUBLE": "DOUBLE DECIMAL256 MONEY",
    "BLOB": "BLOB BINARY VARBINARY",
    "JSON": "JSON JSONB",
    "UUID": "UUID",
}
"""sqlglot's kinds of type, by DuckDB's name. Any other, such as an enum or an address, is text."""
_SPELLINGS = {kind: name for name, kinds in _KINDS.items() for kind in kinds.split()}
_PRECISIONS = {"DECIMAL32": 9, "DECIMAL64": 18, "DECIMAL128": 38}
_WRAPPERS = ("LOWCARDINALITY", "SIMPLEAGGREGATEFUNCTION")
_ONLY_CLICKHOUSE = re.compile(r"\b((U?Int|Float|Enum|Decimal)\d|DateTime|LowCardinality|Nullable)")
_UNSIGNED = ("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT")


def is_unsigned(type_name: str) -> bool:
    return type_name in _UNSIGNED


@lru_cache(maxsize=256)
def type_named(name: str) -> str | None:
    """A type by its name in DuckDB or, failing that, in ClickHouse.

    >>> type_named("varchar"), type_named("Nullable(UInt32)"), type_named("strnig")
    ('TEXT', 'UINTEGER', None)
    """
    for dialect in (Dialect.DUCKDB, Dialect.CLICKHOUSE):
        try:
            parsed = sqlglot.parse_one(name, read=dialect.value, into=exp.DataType)
        except (SqlglotError, RecursionError):
            continue
        kinds = {each.this for each in parsed.find_all(exp.DataType)}
        if isinstance(parsed, exp.DataType) and exp.DataType.Type.USERDEFINED not in kinds:
            return _spelled(parsed)
    return None


def clickhouse_columns(types: Mapping[str, str]) -> dict[str, Column]:
    """The columns of a source that have ClickHouse's types, if any has one that only it spells
    so."""
    if not any(map(_ONLY_CLICKHOUSE.search, types.values())):
        return {}
    return {
        name: Column(
            type_named(written) or "TEXT",
            nullable=bool(re.match(r"(LowCardinality\()?Nullable", written)),
            declared=Declaration(Dialect.CLICKHOUSE.value, written),
        )
        for name, written in types.items()
        if re.match(r"[A-Z]+[a-z]|UUID", written)
    }


def read_columns(listed: str, dialect: Dialect) -> dict[str, Column]:
    """The columns in the parentheses of a `CREATE TABLE`, by name in lower case."""
    try:
        schema = sqlglot.parse_one(f"CREATE TABLE t {listed}", read=as_written(dialect)).this
    except (SqlglotError, RecursionError) as error:
        found = error.errors if isinstance(error, ParseError) else []
        place = f" at `{found[0]['highlight'][:40]}`" if found else ""
        raise InputError(f"a syntax error{place}") from None
    if not isinstance(schema, exp.Schema):
        raise InputError("a syntax error")
    keys = {
        name.name.lower()
        for key in schema.find_all(exp.PrimaryKey)
        for name in key.find_all(exp.Identifier)
    }
    columns = {}
    for each in (each for each in schema.expressions if isinstance(each, exp.ColumnDef)):
        if (name := each.name.lower()) in columns:
            raise InputError(f"two columns are named `{name}`, as case does not count; rename one")
        if each.kind is None and each.find(
            exp.ComputedColumnConstraint, exp.EphemeralColumnConstraint
        ):
            continue  # It is in no `*`, so only the queries that name it are lost.
        columns[name] = _column(each, dialect, key=name in keys)
    return columns


def _column(definition: exp.ColumnDef, dialect: Dialect, *, key: bool) -> Column:
    kind = definition.kind
    if kind is None:
        raise InputError(f"the column `{definition.name}` has no type")
    if stated := definition.find(exp.NotNullColumnConstraint):
        nullable = bool(stated.args.get("allow_null"))
    elif dialect is Dialect.CLICKHOUSE:
        nullable = bool(_unwrapped(kind).args.get("nullable"))
    else:
        serial = _kind(kind).endswith("SERIAL")
        nullable = not (key or serial or definition.find(exp.PrimaryKeyColumnConstraint))
    name = _spelled(kind)
    is_exact = dialect is Dialect.CLICKHOUSE or (
        dialect is Dialect.POSTGRES and definition.this.quoted
    )
    declared = Declaration(
        dialect.value,
        kind.meta.get("written", name),
        definition.name if is_exact else definition.name.lower(),
        key or bool(definition.find(exp.PrimaryKeyColumnConstraint)),
    )
    return Column(name, non_negative=is_unsigned(name), nullable=nullable, declared=declared)


def _kind(type_: exp.DataType) -> str:
    return type_.this.name if isinstance(type_.this, exp.DataType.Type) else "INTERVAL"


def _inner(type_: exp.DataType) -> list[exp.DataType]:
    """The types that a type is made of."""
    parts = [each.kind if isinstance(each, exp.ColumnDef) else each for each in type_.expressions]
    return [each for each in parts if isinstance(each, exp.DataType)]


def _unwrapped(type_: exp.DataType) -> exp.DataType:
    while _kind(type_) in _WRAPPERS and (inner := _inner(type_)):
        type_ = inner[-1]
    return type_


def _spelled(type_: exp.DataType) -> str:
    type_ = _unwrapped(type_)
    kind, sizes = _kind(type_), [each.name for each in type_.expressions]
    match kind, [_spelled(each) for each in _inner(type_)]:
        case "ARRAY" | "LIST", [element]:
            return f"{element}[]"
        case "MAP", [key, value]:
            return f"MAP({key}, {value})"
        case "STRUCT", fields if fields and all(sizes) and len(sizes) == len(fields):
            names = (exp.to_identifier(each, quoted=True).sql("duckdb") for each in sizes)
            return f"STRUCT({', '.join(map(' '.join, zip(names, fields, strict=True)))})"
        case "DECIMAL" | "DECIMAL32" | "DECIMAL64" | "DECIMAL128", _:
            sizes = [str(_PRECISIONS[kind]), *sizes] if kind in _PRECISIONS else sizes
            # DuckDB's decimals have a fixed precision, of at most 38 digits.
            fits = sizes and all(each.isdecimal() and int(each[:3]) <= 38 for each in sizes)
            return f"DECIMAL({', '.join(sizes[:2])})" if fits else "DOUBLE"
        case _:
            return _SPELLINGS.get(kind, "TEXT")
