"""PostgreSQL's rules that belong to no one construct."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from sqlglot import exp

from planner.frontend.sql.binding.language import Aliases, Language
from planner.frontend.sql.binding.types import BOOL, Kind, Type, held, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal, once, operand
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.postgres import (  # noqa: F401 (each adds to the table)
    aggregates,
    arithmetic,
    arrays,
    buckets,
    casts,
    clauses,
    comparisons,
    conditionals,
    formats,
    gathering,
    intervals,
    json,
    mathematics,
    ordered_sets,
    patterns,
    series,
    strings,
    times,
    windows,
)
from planner.frontend.sql.postgres.coercion import as_key, exactly, implicit, ranked, unified
from planner.frontend.sql.postgres.literals import Interval, exact, whole
from planner.frontend.sql.postgres.printing import printed
from planner.frontend.sql.postgres.table import TABLE
from planner.frontend.sql.postgres.types import (
    INTERVAL,
    JSONB_PART,
    LITERAL,
    NUMBERS,
    NUMERIC,
    PADDED,
    REAL,
    TIMES,
    decimal,
    is_float,
    plain,
    read_type,
    type_name,
    wrong_type,
)
from planner.frontend.sql.syntax import operands
from planner.ir.facts import Column, Declaration

_OWN_NAMES = {
    "smallint": "int2",
    "integer": "int4",
    "bigint": "int8",
    "real": "float4",
    "double precision": "float8",
    "boolean": "bool",
    "character": "bpchar",
}
_FORMS: dict[type[exp.Expr], str] = {
    exp.Extract: "extract",
    exp.AtTimeZone: "timezone",
    exp.Array: "array",
    exp.Exists: "exists",
    exp.CurrentDate: "current_date",
    exp.CurrentTimestamp: "current_timestamp",
    exp.Localtime: "localtime",
    exp.Localtimestamp: "localtimestamp",
}
_TRIMS = {"trim": "btrim", "trim both": "btrim", "trim leading": "ltrim", "trim trailing": "rtrim"}
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class Postgres(Language):
    dialect, constructs, aliases = Dialect.POSTGRES, TABLE, Aliases.AS_WHOLE_KEYS

    def number(self, written: str) -> Value:
        if re.fullmatch(r"-?\d{1,30}", written):
            return whole(int(written))
        if not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", written):
            raise Refuse("it is not listed as a number")
        return exact(Decimal(written))

    def text(self, constant: str) -> Value:
        return known(constant, LITERAL)

    def truth(self, constant: bool) -> Value:
        return known(constant, BOOL)

    def condition(self, value: Value) -> str:
        if test := implicit(value, BOOL):
            return test.sql
        raise wrong_type(value)

    def unify(self, values: Sequence[Value]) -> list[Value]:
        return unified(values)

    def type_name(self, type_: Type) -> str:
        return type_name(type_)

    def column_name(self, node: exp.Expr) -> str:
        return self._own_name(node) or _name_of_form(node.unnest())

    def _own_name(self, node: exp.Expr) -> str:
        """That of a column or a function, which shows through a cast or an ELSE."""
        match node:
            case exp.Column() | exp.Alias():
                name = node.args.get("alias") or node.this
                return self.folded(name.name, quoted=bool(name.args.get("quoted")))
            case exp.Anonymous():
                return _TRIMS.get(name := node.name.lower(), name.split()[0])
            case exp.Paren() | exp.Cast() | exp.Bracket() | exp.Subquery() | exp.SetOperation():
                return self._own_name(node.this)
            case exp.Window() | exp.Filter() | exp.WithinGroup():
                return self._own_name(node.this)
            case exp.Select():
                return self.column_name(node.expressions[0])
            case exp.Dot():
                return self._own_name(node.expression)
            case exp.Case() if node.args.get("default"):
                return self._own_name(node.args["default"])
            case _:
                return _FORMS.get(type(node), "")

    def stored(self, sql: str, column: Column) -> Value:
        type_ = _of_column(column.type, column.declared).or_null(column.nullable)
        return Value(fill("rtrim({0}, ' ')", sql) if type_.name == PADDED and sql else sql, type_)

    def folded(self, name: str, *, quoted: bool) -> str:
        return name if quoted else name.translate(_ASCII_LOWER)

    def shown_name(self, name: str, *, quoted: bool) -> str:
        return self.folded(name, quoted=quoted)

    def check(self, select: exp.Expr) -> None:
        series.check_sets(select)
        for listed in select.find_all(exp.Array):
            if not listed.expressions and not isinstance(listed.parent, exp.Cast):
                raise Refuse("an empty ARRAY needs a cast")
        for clause in filter(None, map(select.args.get, ("group", "order"))):
            for term in clause.expressions:
                key = term.this if isinstance(term, exp.Ordered) else term
                if isinstance(key, exp.Literal | exp.Null | exp.Boolean) and not key.is_int:
                    raise Refuse("a constant that is no column's position cannot be a key")
        for join in select.args.get("joins") or ():
            tests = operands(join.args.get("on")) if join.side == "FULL" else []
            if any(test.find(exp.Column) for test in tests) and exp.EQ not in map(type, tests):
                raise Refuse("a FULL JOIN needs an equality in its ON")

    def key(self, value: Value) -> Value:
        return as_key(value)

    def sorted_by(self, value: Value, *, descending: bool) -> tuple[str, bool]:
        return ranked(value), descending

    def offset(self, key: Value, offset: Value) -> str:
        if key.kind is Kind.UNKNOWN:
            return operand(offset.sql)
        if key.kind in TIMES:
            span = exactly(offset, INTERVAL)
            if isinstance(span.constant, Interval) and min(span.constant) >= 0:
                return operand(span.sql)
        number = offset.constant
        if isinstance(number, int | Decimal) and number >= 0:
            if key.kind is Kind.INT and offset.kind is Kind.INT:
                return f"CAST({offset.sql} AS HUGEINT)"
            if key.kind is Kind.DECIMAL:
                return offset.sql
            if is_float(key.type) and key.type.bits == 64:
                return literal(float(number))
        raise wrong_type(key, offset)

    def shown(self, value: Value) -> Value:
        type_ = plain(value.type)
        if type_.kind is Kind.TUPLE:
            raise Refuse("a row is not listed as a column; select its parts")
        if type_ == REAL:
            return replace(value, sql=fill("CAST({0:TEXT} AS DOUBLE)", value))
        if type_.parts in ((REAL,), (INTERVAL,)):
            element = self.shown(Value("shown_", type_.parts[0])).sql
            return replace(value, sql=f"list_transform({value.sql}, lambda shown_: {element})")
        if type_ == INTERVAL:
            # An answer holds only a length. PostgreSQL's drivers take a year for 365 days.
            return replace(value, sql=once("{0} + to_days(CAST(year({0}) * 5 AS INTEGER))", value))
        # A driver does not know an enum's array type, and so gives its text.
        has_labels = any(part.kind is Kind.ENUM for part in type_.parts)
        if type_.name == PADDED or type_.kind is Kind.JSON or has_labels:
            return replace(value, sql=printed(value))
        return value


def _name_of_form(node: exp.Expr) -> str:
    if isinstance(node, exp.Cast):
        written = node.to.meta["written"]
        if node.to.this is exp.DType.USERDEFINED:
            return str(written).lower().strip('"')
        if "var" in written.lower():
            return "varchar"
        name = type_name(read_type(written)).removesuffix("[]")
        return _OWN_NAMES.get(name, name)
    return node.key if isinstance(node, exp.Case | exp.Interval) else "?column?"


@lru_cache(maxsize=1024)
def _of_column(held_as: str, declared: Declaration | None) -> Type:
    type_ = _nearest(stored_type(held_as))
    if declared and declared.dialect == Dialect.POSTGRES:
        try:
            type_ = read_type(declared.type)
        except Refuse:
            is_wide = type_.kind in NUMBERS and declared.type.lower().startswith(("num", "dec"))
            type_ = NUMERIC if is_wide else Type(Kind.OTHER, declared.type)
    return type_


def _nearest(type_: Type) -> Type:
    """For a column that was declared in another dialect."""
    if type_.kind is Kind.INT:
        bits = type_.bits * (1 if type_.signed else 2)
        return decimal(38, 0) if bits > 64 else Type(Kind.INT, bits=max(bits, 16))
    if type_.kind is Kind.JSON:
        return JSONB_PART
    if type_.kind in (Kind.MAP, Kind.TUPLE):
        return Type(Kind.OTHER, held(type_))
    return replace(type_, parts=tuple(map(_nearest, type_.parts)))
