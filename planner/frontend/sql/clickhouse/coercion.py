"""What ClickHouse converts without being asked to."""

from collections.abc import Sequence
from dataclasses import replace

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type, held
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal
from planner.frontend.sql.clickhouse.types import (
    IPV4,
    TEST,
    UINT8,
    VARIANT,
    bounds_of,
    common,
    default,
    integer,
    type_name,
)
from planner.frontend.sql.clickhouse.zones import instant

NONZERO = "a number that stands for a test"
"""Its note."""
OF_BOOL = "a Bool that stands for a number"
"""Its note."""
STORED = "a column of a table"
"""Its note."""


def whole(number: int) -> Value:
    """A constant in the least type that holds it."""
    types = (integer(bits, signed=number < 0) for bits in (8, 16, 32, 64))
    type_ = next((t for t in types if t.limits[0] <= number <= t.limits[1]), None)
    if type_ is None:
        return known(float(number), DOUBLE)
    name = "literal" * (2**32 <= number < 2**63)
    finite = Finite.NOT_ALWAYS if abs(number) > 2**47 else Finite.ALWAYS
    return known(number, replace(type_, name=name, bounds=(number, number), finite=finite))


def as_number(value: Value) -> Value | None:
    if value.kind is Kind.BOOL:
        type_ = replace(UINT8, nullable=value.type.nullable, bounds=(0, 1))
        if isinstance(value.constant, bool):
            return whole(int(value.constant))
        note = None if value.type.name else OF_BOOL
        return Value(fill("{0:INTEGER}", value), type_, fixed=value.fixed, note=note)
    return value if value.kind in (Kind.INT, Kind.FLOAT, Kind.DECIMAL) else None


def as_float(value: Value) -> Value | None:
    if (number := as_number(value)) is None:
        return None
    finite = number.type.finite if number.kind is Kind.FLOAT else Finite.ALWAYS
    type_ = replace(DOUBLE, nullable=number.type.nullable, finite=finite)
    if isinstance(number.constant, int):
        return replace(known(float(number.constant), type_), note=number.note)
    if number.type.bits == 64 and number.kind is Kind.FLOAT:
        return number
    return Value(fill("{0:DOUBLE}", number), type_, fixed=number.fixed, note=number.note)


def as_test(value: Value) -> Value | None:
    if value.kind in (Kind.BOOL, Kind.NULL):
        return value
    if value.kind not in (Kind.INT, Kind.FLOAT):
        return None
    type_ = TEST.or_null(value.type.nullable)
    if value.constant is not None:
        return known(bool(value.constant), type_)
    return Value(fill("{0} <> 0", value), type_, fixed=value.fixed, note=NONZERO)


def ordinal(value: Value) -> Value:
    """An enum's number, or an address's."""
    if value.type.or_null(False) == IPV4:
        parts = " + ".join(
            f"CAST(split_part({{0}}, '.', {4 - n}) AS BIGINT) * {256**n}" for n in range(4)
        )
        return Value(fill(parts, value), integer(32, signed=False).or_null(value.type.nullable))
    whens = " ".join(f"WHEN {literal(label)} THEN {number}" for label, number in value.type.labels)
    type_ = integer(value.type.bits).or_null(value.type.nullable)
    return Value(f"CASE {fill('{0} ', value)}{whens} END", type_, fixed=value.fixed)


def wrapped(sql: str, type_: Type, bounds: tuple[int, int]) -> Value:
    """An integer that lies within `bounds`, cut to its type's bits."""
    low, high = type_.limits
    if low <= bounds[0] and bounds[1] <= high:
        return Value(sql, replace(type_, bounds=bounds))
    # Just below zero, an unsigned number is too large for a double to hold.
    huge = type_.bits == 64 and not type_.signed and bounds[0] < 0
    type_ = replace(type_, bounds=None, finite=Finite.NOT_ALWAYS if huge else type_.finite)
    template = "(({0} + {half}) & {mask}) - {half}" if low else "{0} & {mask}"
    return Value(fill(template, sql, half=str(-low), mask=str(high - low)), type_)


def widened(value: Value, to: Type) -> Value:
    """The value in a common type that it has with others."""
    own, type_ = value.type, to.or_null(value.type.nullable)
    if Kind.UNKNOWN in (own.kind, to.kind) or own.kind is Kind.NULL:
        return replace(value, type=type_)
    if own.kind is Kind.BOOL and to.kind is not Kind.BOOL:
        return widened(as_number(value) or value, to)
    match to.kind:
        case Kind.FLOAT if to.bits == 64:
            return as_float(value) or value
        case Kind.INT:
            return replace(value, type=replace(type_, bounds=bounds_of(own)))
        case Kind.TIMESTAMP if own.kind is Kind.DATE:
            return Value(instant(fill("{0:TIMESTAMP}", value), to.zone), type_, fixed=value.fixed)
        case Kind.FLOAT | Kind.DECIMAL | Kind.ARRAY | Kind.MAP | Kind.TUPLE if held(own) != held(
            to
        ):
            return Value(f"CAST({value.sql} AS {held(to)})", type_, fixed=value.fixed)
        case _:
            return replace(value, type=type_)


def unified(values: Sequence[Value]) -> tuple[list[Value], Type]:
    type_ = common([value.type for value in values])
    return [widened(value, type_) for value in values], type_


def either(values: Sequence[Value]) -> tuple[list[Value], Type]:
    """Numbers with no common type make a Variant, which can only be shown."""
    try:
        return unified(values)
    except Refuse:
        kinds = {Kind.FLOAT if v.type == VARIANT else v.kind for v in values} - {Kind.NULL}
        if not kinds <= {Kind.INT, Kind.FLOAT, Kind.DECIMAL} or any(
            v.type.bits == 32 and v.kind is Kind.FLOAT for v in values
        ):
            raise
    wide = "HUGEINT" if kinds == {Kind.INT} else "DOUBLE"
    return [Value(f"CAST({value.sql} AS {wide})", VARIANT) for value in values], VARIANT


def or_default(sql: str, type_: Type) -> str:
    return sql if (empty := default(type_)) == "NULL" else fill("coalesce({0}, {1})", sql, empty)


def wrong_type(*values: Value) -> Refuse:
    names = " and ".join(type_name(value.type) for value in values)
    return Refuse(f"it is not listed for {names}", Refusal.WRONG_TYPE)
