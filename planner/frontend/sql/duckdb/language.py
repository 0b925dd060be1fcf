"""DuckDB's rules that belong to no one construct."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from planner.frontend.sql.binding.language import Aliases, Language
from planner.frontend.sql.binding.types import BOOL, Finite, Kind, Type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, operand
from planner.frontend.sql.catalog import Unbound, column_types
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.duckdb import (  # noqa: F401 (each adds to the table)
    aggregates,
    casts,
    clauses,
    comparisons,
    nested,
    numbers,
    strings,
    times,
)
from planner.frontend.sql.duckdb.identity import computed, in_common, native
from planner.frontend.sql.duckdb.table import TABLE
from planner.frontend.sql.duckdb.types import (
    NUMBERS,
    OPEN,
    TIMES,
    has,
    read_type,
    type_name,
    wrong_type,
)
from planner.frontend.sql.grammars import as_written
from planner.ir.facts import Column


class DuckDB(Language):
    dialect, constructs, aliases = Dialect.DUCKDB, TABLE, Aliases.AFTER_COLUMNS

    def number(self, written: str) -> Value:
        if re.fullmatch(r"-?\d{1,9}", written):
            return Value(written, stored_type("INTEGER"), int(written), fixed=True)
        try:
            type_ = computed(read_type(*column_types(f"SELECT {written}", {})))
        except Unbound:
            raise Refuse("DuckDB cannot hold this number") from None
        if type_.kind not in NUMBERS:
            raise Refuse("it is too large for a listed type")
        read = {Kind.INT: int, Kind.DECIMAL: Decimal}.get(type_.kind, float)
        return Value(written, type_, read(written), fixed=True)

    def text(self, constant: str) -> Value:
        return known(constant)

    def truth(self, constant: bool) -> Value:
        return known(constant, BOOL)

    def condition(self, value: Value) -> str:
        if value.kind in NUMBERS:
            return fill("{0:BOOLEAN}", value)
        if value.kind not in (Kind.BOOL, *OPEN):
            raise wrong_type(value)
        return value.sql

    def unify(self, values: Sequence[Value]) -> list[Value]:
        return in_common(values)

    def type_name(self, type_: Type) -> str:
        return type_name(type_)

    def column_name(self, node: exp.Expr) -> str:
        return as_written(self.dialect).generate(node, normalize_functions="lower", comments=False)

    def stored(self, sql: str, column: Column) -> Value:
        declared = column.declared.type if column.declared else ""
        type_ = read_type(declared) if declared.startswith("ENUM(") else stored_type(column.type)
        finite = Finite.IF_STORED_SO if has(type_, Kind.FLOAT) else Finite.ALWAYS
        return Value(sql, replace(type_, nullable=column.nullable, finite=finite))

    def check(self, select: exp.Expr) -> None:
        nested.check_unnest(select)

    def values_column(self, place: int) -> str:
        return f"col{place}"

    def sorted_by(self, value: Value, *, descending: bool) -> tuple[str, bool]:
        return (native(value) if has(value.type, Kind.ENUM) else value).sql, descending

    def offset(self, key: Value, offset: Value) -> str:
        numeric = key.kind in NUMBERS and offset.kind in NUMBERS
        if (
            numeric
            or key.kind is Kind.UNKNOWN
            or (key.kind in TIMES and offset.kind is Kind.INTERVAL)
        ):
            return operand(offset.sql)
        raise wrong_type(key, offset)
