"""Arithmetic on `numeric`: exact while the scale is fixed, and otherwise to 15 digits."""

import operator
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext

from planner.frontend.sql.binding.types import DOUBLE, Kind, Type, held
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, literal, once
from planner.frontend.sql.postgres.literals import MOST_SCALE, exact
from planner.frontend.sql.postgres.types import (
    IRRATIONAL,
    MOST_DIGITS,
    NUMERIC,
    QUOTIENT,
    RAGGED,
    RECOMBINED,
    ROUNDED,
    decimal,
    plain,
)

_DIGITS = {16: 5, 32: 10, 64: 19}
_FOLDS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_GRADES = (NUMERIC, QUOTIENT, RECOMBINED, IRRATIONAL)


@dataclass(frozen=True, slots=True)
class Ratio:
    """Notes what a quotient is of, so that it can be rounded exactly."""

    dividend: Value
    divisor: Value


@dataclass(frozen=True, slots=True)
class Mean:
    """Notes what an average of integers is the quotient of. Only printing needs it."""

    ratio: Ratio


@dataclass(frozen=True, slots=True)
class Epoch:
    """Notes that a number is the seconds of a time, or of an interval."""

    time: Value


def from_integer(value: Value) -> Value:
    if isinstance(value.constant, int):
        return exact(Decimal(value.constant))
    return replace(value, type=decimal(_DIGITS[value.type.bits], 0))


def snapped(sql: str, digits: int = 15) -> str:
    """Without the error of a double's last bits. PostgreSQL casts a float to numeric this way."""
    return fill(f"CAST(printf('%.{digits}g', {{0}}) AS DOUBLE)", sql)


def as_double(value: Value) -> str:
    if isinstance(value.constant, int | Decimal):
        return literal(float(value.constant))
    if isinstance(value.note, Epoch) and value.kind is Kind.DECIMAL and value.type.scale:
        return fill("epoch({0})", value.note.time)
    return fill("{0:DOUBLE}", value)


def widened(value: Value) -> str:
    """DuckDB keeps a product of small decimals in 18 digits, and one of integers in their type."""
    return fill(f"{{0:DECIMAL({MOST_DIGITS}, {value.type.scale})}}", value)


def shifted(value: Value, places: int) -> str:
    """An exact numeric times a power of ten, as the nearest double."""
    if isinstance(value.constant, Decimal):
        return literal(float(value.constant.scaleb(places)))
    if not places:
        return as_double(value)
    return fill("CAST({0} * {1} AS DOUBLE)", widened(value), str(10**places))


def unscaled(sql: str, scale: int, precision: int = MOST_DIGITS) -> Value:
    """From the whole number that a numeric is without its point."""
    unit = literal(Decimal(1).scaleb(-scale))
    sql = fill(f"{{0:DECIMAL({MOST_DIGITS}, 0)}}" + f" * {unit}" * bool(scale), sql)
    return Value(sql, decimal(precision, max(scale, 0)))


def grade(*values: Value) -> Type:
    """The type of a value that is any one of these numerics, as a double."""
    types = [plain(value.type) for value in values if value.kind is Kind.FLOAT]
    return max((type_ for type_ in types if type_ in _GRADES), key=_GRADES.index, default=NUMERIC)


def recombined(type_: Type) -> Type:
    return type_ if type_ == IRRATIONAL else RECOMBINED


def name_of_both(left: Type, right: Type) -> str:
    return RAGGED if RAGGED in (left.name, right.name) else left.name or right.name


def _is_smooth(value: Value) -> bool:
    """Whether it is a constant that neither makes nor cancels an endless fraction."""
    if not isinstance(value.constant, Decimal) or not value.constant:
        return False
    return 10**60 % abs(value.constant.as_integer_ratio()[0]) == 0


def combined(sign: str, left: Value, right: Value) -> Value:
    """A sum, a difference or a product."""
    a, b = left.type, right.type
    if isinstance(left.constant, Decimal) and isinstance(right.constant, Decimal):
        with localcontext(prec=100):
            return exact(_FOLDS[sign](left.constant, right.constant))
    scale = a.scale + b.scale if sign == "*" else max(a.scale, b.scale)
    if a.kind is b.kind is Kind.DECIMAL and scale <= MOST_SCALE:
        whole = max(a.precision - a.scale, b.precision - b.scale) + 1
        precision = a.precision + b.precision if sign == "*" else whole + scale
        sides = (widened(side) for side in (left, right))
        return Value(
            fill(f"{{0}} {sign} {{1}}", *sides), decimal(precision, scale, name_of_both(a, b))
        )
    type_, doubles = grade(left, right), (as_double(left), as_double(right))
    if sign == "*":
        keeps = type_ == NUMERIC or _is_smooth(left) or _is_smooth(right)
        return Value(snapped(fill("{0} * {1}", *doubles)), type_ if keeps else recombined(type_))
    # A difference has no more digits after its point than its operands had.
    places = "14 - CAST(floor(log10(greatest(abs({0}), abs({1}), 1e-200))) AS INTEGER)"
    sql = snapped(once(f"round({{0}} {sign} {{1}}, {places})", *doubles))
    return Value(sql, type_ if NUMERIC in (grade(left), grade(right)) else recombined(type_))


def divided(left: Value, right: Value) -> Value:
    """`//` fails for a divisor of zero, and does not round a double."""
    type_ = grade(left) if _is_smooth(right) else grade(left, Value("", QUOTIENT))
    if left.kind is right.kind is Kind.DECIMAL:
        is_known = isinstance(left.constant, Decimal) and _is_smooth(right)
        constant = (
            float(Decimal(str(left.constant)) / Decimal(str(right.constant))) if is_known else None
        )
        return Value(_ratio(left, right, 0), type_, constant, note=Ratio(left, right))
    sql = snapped(fill("{0} // {1}", as_double(left), as_double(right)))
    return Value(sql, type_ if grade(right) == NUMERIC else recombined(type_))


def _ratio(dividend: Value, divisor: Value, places: int) -> str:
    """Whole numbers divide to the nearest double."""
    common = max(dividend.type.scale - places, divisor.type.scale, -places)
    return fill("{0} // {1}", shifted(dividend, common + places), shifted(divisor, common))


def rounded(value: Value, how: str, places: int = 0) -> Value:
    """`how` is DuckDB's `round`, `trunc`, `floor` or `ceil`. The last two take no `places`."""
    type_, scale = value.type, max(places, 0)
    if type_.kind is Kind.DECIMAL:
        type_ = decimal(
            type_.precision - type_.scale + 1 + scale, scale, ROUNDED * (type_.name == ROUNDED)
        )
        if places >= value.type.scale:
            return Value(fill(f"{{0:{held(type_)}}}", value), type_)
        return Value(fill(f"{how}({{0}}{f', {places}' * bool(places)})", widened(value)), type_)
    settled(value)
    if isinstance(value.note, Ratio):
        scaled = _ratio(value.note.dividend, value.note.divisor, places)
    else:
        scaled = snapped(fill("{0} * {1}", value, literal(10.0**places)) if places else value.sql)
    return Value(unscaled(f"{how}({scaled})", places).sql, decimal(MOST_DIGITS, scale, ROUNDED))


def all_known(value: Value) -> str:
    """The SQL of an exact numeric, for a use in which each digit counts."""
    if value.type.name != ROUNDED:
        return value.sql
    most = literal(10.0 ** (15 - value.type.scale))
    cause = f"{LIMIT}a numeric of over 15 digits that was rounded from a quotient or a float"
    return once(failing(f"abs({{0}}) >= {most}", cause, "{0}"), value)


def settled(value: Value) -> Value:
    if plain(value.type) == RECOMBINED:
        raise Refuse(
            "its answer hangs on a quotient's last digit, as in floor(1 / 3.0 * 3); "
            "divide once and last, or cast to double precision"
        )
    return value


def double(value: Value) -> Value:
    constant = float(value.constant) if isinstance(value.constant, int | Decimal | float) else None
    note = value.note if isinstance(value.note, Epoch) else None
    type_ = replace(DOUBLE, finite=value.type.finite)
    return Value(as_double(value), type_, constant, fixed=value.fixed, note=note)
