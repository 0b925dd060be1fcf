"""The conversions that need no CAST, and the common type of several values."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from functools import reduce

from planner.frontend.sql.binding.types import DOUBLE, TEXT, UNKNOWN, Kind, Type, held
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal
from planner.frontend.sql.postgres.literals import Interval, fixed_length, floating, listed, read
from planner.frontend.sql.postgres.numerics import (
    as_double,
    double,
    from_integer,
    grade,
    name_of_both,
)
from planner.frontend.sql.postgres.types import (
    INSTANT,
    NUMBERS,
    NUMERIC,
    PADDED,
    RAGGED,
    REAL,
    TIMES,
    TIMESTAMP,
    array,
    decimal,
    is_float,
    is_numeric,
    plain,
    type_name,
    wrong_type,
)

UNTYPED = (Kind.LITERAL, Kind.NULL)
UNTYPED_TIME = "a time that is written as quoted text"
"""The note of an instant that takes the type of any other time beside it."""


def typed(value: Value, type_: Type) -> Value:
    """Quoted text or NULL as a value of the type. Anything else stays as it is."""
    if value.note == UNTYPED_TIME and type_.kind in TIMES:
        sql = fill("{0:DATE}", value) if type_.kind is Kind.DATE else value.sql
        return Value(sql, plain(type_), fixed=value.fixed)
    if value.kind not in UNTYPED:
        return value
    if value.kind is Kind.NULL:
        type_ = plain(type_)
        is_known = type_.kind is not Kind.UNKNOWN
        return Value(f"CAST(NULL AS {held(type_)})", type_, fixed=True) if is_known else value
    if value.variable or type_.kind is Kind.UNKNOWN:
        return replace(value, type=plain(type_), constant=None)
    return read(str(value.constant), type_)


def implicit(value: Value, type_: Type) -> Value | None:
    """The value in that type, if PostgreSQL converts it unasked. A numeric keeps its own scale."""
    value = typed(value, type_)
    own = value.type
    if own.kind is Kind.UNKNOWN or type_.kind is Kind.UNKNOWN:
        return value
    match type_.kind:
        case Kind.INT:
            fits = own.kind is Kind.INT and own.bits <= type_.bits
            return replace(value, type=type_) if fits else None
        case _ if is_numeric(type_):
            return (
                from_integer(value) if own.kind is Kind.INT else value if is_numeric(own) else None
            )
        case Kind.FLOAT if own.kind in NUMBERS and type_.bits == 64:
            return double(value)
        case Kind.FLOAT if own.kind in NUMBERS and plain(own) != DOUBLE:
            return as_real(value)
        case Kind.TEXT if own.kind is Kind.TEXT:
            return replace(value, type=plain(type_))
        case Kind.TIMESTAMP | Kind.INSTANT if own.kind in TIMES:
            return (
                as_time(value, type_) if TIMES.index(own.kind) <= TIMES.index(type_.kind) else None
            )
        case Kind.JSON if own.kind is Kind.JSON:
            return value if own.name == type_.name else None
        case Kind.ARRAY if own.kind is Kind.ARRAY:
            return _elements(value, type_)
        case _:
            return value if plain(own) == plain(type_) else None


def as_real(value: Value) -> Value:
    if isinstance(value.constant, int | Decimal) and -1e38 < value.constant < 1e38:
        return floating(float(value.constant), REAL)
    return value if plain(value.type) == REAL else Value(fill("{0:REAL}", as_double(value)), REAL)


def as_time(value: Value, type_: Type) -> Value:
    if value.kind is not Kind.DATE:
        return replace(value, type=plain(type_))
    if isinstance(value.constant, date):
        return known(datetime.combine(value.constant, datetime.min.time()), plain(type_))
    return Value(fill("{0:TIMESTAMP}", value), plain(type_), fixed=value.fixed)


def _elements(value: Value, type_: Type) -> Value | None:
    if plain(value.type.parts[0]) == plain(type_.parts[0]):
        return value
    if implicit(Value("element", value.type.parts[0]), type_.parts[0]) is None:
        return None
    if value.items is not None:
        return listed([exactly(item, type_.parts[0]) for item in value.items], type_)
    return Value(fill(f"{{0:{held(type_)}}}", value), type_)


def exactly(value: Value, type_: Type) -> Value:
    """As `implicit`, and a numeric too is held as that type is."""
    if (found := implicit(value, type_)) is None:
        raise wrong_type(value, Value("", type_))
    if type_.kind is Kind.DECIMAL and found.type.scale != type_.scale:
        sql = fill(f"{{0:{held(type_)}}}", found)
        return Value(sql, type_, found.constant, fixed=found.fixed)
    if type_.kind is Kind.FLOAT and is_numeric(type_):
        return Value(as_double(found), type_, fixed=found.fixed)
    return replace(found, type=replace(type_, finite=found.type.finite))


def common(values: Sequence[Value]) -> Type:
    """The type of a CASE, a UNION or a list. Of only quoted text it is `text`."""
    given = [value for value in values if value.kind not in UNTYPED]
    given = [value for value in given if value.note != UNTYPED_TIME] or given
    types = [plain(value.type) for value in given]
    kinds = {type_.kind for type_ in types}
    if Kind.UNKNOWN in kinds:
        return UNKNOWN
    if not types:
        return TEXT
    if kinds == {Kind.INT}:
        return max(types, key=lambda type_: type_.bits)
    if kinds <= set(NUMBERS):
        if floats := list(filter(is_float, types)):
            return max(floats, key=lambda type_: type_.bits)
        return _numeric([implicit(v, NUMERIC) or v for v in values if v.kind is not Kind.NULL])
    if kinds <= set(TIMES):
        return max(types, key=lambda type_: TIMES.index(type_.kind))
    if kinds == {Kind.ARRAY}:
        return array(common([Value("", type_.parts[0]) for type_ in types]))
    if kinds == {Kind.JSON} and len({type_.name for type_ in types}) == 1:
        return min(types, key=lambda type_: type_.signed)
    if PADDED in (t.name for t in types) and Kind.LITERAL in (value.kind for value in values):
        raise Refuse("a char(n) is not listed beside other text; cast it to text")
    if len(set(types)) > 1 or Kind.TUPLE in kinds:
        raise wrong_type(*given)
    return types[0]


def _numeric(values: Sequence[Value]) -> Type:
    if any(value.kind is Kind.FLOAT for value in values):
        return grade(*values)
    types = [value.type for value in values]
    scale = max(type_.scale for type_ in types)
    is_ragged = any(type_.scale != scale for type_ in types)
    name = (
        RAGGED
        if is_ragged
        else reduce(lambda a, b: replace(a, name=name_of_both(a, b)), types).name
    )
    whole = max(type_.precision - type_.scale for type_ in types)
    return decimal(whole + scale, scale, name)


def unified(values: Sequence[Value]) -> list[Value]:
    type_ = common(values)
    return [exactly(value, type_) for value in values]


def operands(left: Value, right: Value) -> tuple[Value, Value]:
    """Of an operator. Quoted text takes the other's type, and a real meets others as a double."""
    if left.kind in UNTYPED and right.kind in UNTYPED:
        return typed(left, TEXT), typed(right, TEXT)
    left, right = typed(left, right.type), typed(right, left.type)
    if left.kind not in NUMBERS or right.kind not in NUMBERS or left.kind is right.kind is Kind.INT:
        return left, right
    if plain(left.type) == plain(right.type) == REAL:
        return left, right
    type_ = DOUBLE if is_float(left.type) or is_float(right.type) else NUMERIC
    return implicit(left, type_) or left, implicit(right, type_) or right


def ranked(value: Value) -> str:
    """What DuckDB orders as PostgreSQL orders the value."""
    type_ = value.type
    if type_.kind is Kind.ENUM:
        if isinstance(value.constant, str):
            return str(dict(type_.labels)[value.constant] + 1)
        return fill("list_position({1}, {0})", value, literal([name for name, _ in type_.labels]))
    if type_.kind is Kind.ARRAY and type_.parts[0].kind in (Kind.ENUM, Kind.OTHER):
        raise wrong_type(value)
    if type_.kind in (Kind.JSON, Kind.OTHER, Kind.TUPLE, Kind.MAP):
        raise Refuse(f"the order of {type_.name or type_.kind} is not listed")
    if isinstance(span := value.constant, Interval) and not span.months:
        return fixed_length(span.length)
    return value.sql


def instant_or_timestamp(value: Value) -> Value | None:
    """Where a function takes both, a date becomes an instant."""
    if value.kind is Kind.DATE:
        return as_time(value, INSTANT)
    return value if value.kind in (TIMESTAMP.kind, INSTANT.kind) else None


def as_key(value: Value) -> Value:
    """A value that rows are grouped by."""
    is_known = value.kind is not Kind.OTHER or value.type.name == "inet"
    if value.kind in (Kind.JSON, Kind.TUPLE) or not is_known:
        fix = "; take its text with ->>" * (value.kind is Kind.JSON)
        raise Refuse(f"it is not listed for {type_name(value.type)}{fix}")
    return value
