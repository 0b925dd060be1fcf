"""Arithmetic, in ClickHouse's result types. Integers wrap around, and decimals are truncated."""

import operator as python
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Rule
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal
from planner.frontend.sql.clickhouse import intervals, times
from planner.frontend.sql.clickhouse.coercion import as_float, wrapped, wrong_type
from planner.frontend.sql.clickhouse.table import function, operator, rule
from planner.frontend.sql.clickhouse.types import WILD, bounds_of, decimal, default, integer

_EXACT = {"+": python.add, "-": python.sub, "*": python.mul}


def _floats(sign: str, left: Value, right: Value, type_: Type = DOUBLE) -> Value:
    a, b = as_float(left) or left, as_float(right) or right
    if (
        isinstance(a.constant, float)
        and isinstance(b.constant, float)
        and type_.finite == Finite.ALWAYS
    ):
        return known(_EXACT.get(sign, python.truediv)(a.constant, b.constant), type_)
    if sign == "/":
        # DuckDB's own division makes doubles of integers.
        a, b = (own if own.kind is Kind.INT else real for own, real in ((left, a), (right, b)))
    return Value(fill(f"{{0}} {sign} {{1}}", a, b), type_)


def _wider(*values: Value) -> int:
    return min(64, 2 * max(value.type.bits for value in values))


def combined(sign: str, call: Call) -> Value:
    """`+`, `-` or `*` of two numbers."""
    left, right = call
    if Kind.FLOAT in (left.kind, right.kind):
        return _floats(sign, left, right)
    if Kind.DECIMAL in (left.kind, right.kind):
        scales = left.type.scale, right.type.scale
        type_ = _decimal(left, right, sum(scales) if sign == "*" else max(scales))
        return Value(fill(f"{{0}} {sign} {{1}}", *map(_wide_decimal, call)), type_)
    signed = sign == "-" or left.type.signed or right.type.signed
    ends = [_EXACT[sign](a, b) for a in bounds_of(left.type) for b in bounds_of(right.type)]
    type_ = replace(
        integer(_wider(left, right), signed=signed), finite=max(v.type.finite for v in call)
    )
    if isinstance(left.constant, int) and isinstance(right.constant, int):
        low, high = type_.limits
        number = (ends[0] - low) % (high - low + 1) + low
        return known(number, replace(type_, bounds=(number, number)))
    largest = max(map(abs, (*ends, *bounds_of(left.type), *bounds_of(right.type))))
    held = "BIGINT" if largest < 2**63 else "HUGEINT"
    cast, plain = f"{{0:{held}}} {sign} {{1}}", f"{{0}} {sign} {{1:{held}}}"
    sql = call.fill(cast if left.constant is None else plain)
    if largest >= 2**127 and not signed:
        product = call.fill(f"({{0:UHUGEINT}} * {{1:UHUGEINT}}) & CAST({2**64 - 1} AS UHUGEINT)")
        sql = f"CAST({product} AS HUGEINT)"
    return replace(wrapped(sql, type_, (min(ends), max(ends))), note=_scaled(sign, left, right))


def _scaled(sign: str, left: Value, right: Value) -> times.Counted | None:
    counted, by = left.note, right.constant
    if not isinstance(counted, times.Counted) or type(by) is not int or by <= 0:
        return None
    if sign == "*":
        return replace(counted, per_second=counted.per_second * by)
    if sign == "/":
        return (
            None
            if counted.per_second % by
            else replace(counted, per_second=counted.per_second // by)
        )
    if by % counted.per_second:
        return None
    length = f"to_milliseconds({by // counted.per_second * 1000})"
    return replace(counted, time=fill(f"{{0}} {sign} {length}", counted.time))


def _decimal(left: Value, right: Value, scale: int) -> Type:
    decimals = [value.type.precision for value in (left, right) if value.kind is Kind.DECIMAL]
    if len(decimals) == 1:
        return decimal(decimals[0], scale)
    return decimal(next((digits for digits in (9, 18) if max(decimals) <= digits), 38), scale)


def _wide_decimal(value: Value) -> str:
    return (
        value.sql
        if value.constant is not None
        else f"CAST({value.sql} AS DECIMAL(38, {value.type.scale}))"
    )


def units(value: Value, scale: int) -> str:
    """A decimal or an integer as a whole number of 10^-scale, where that is exact."""
    return fill("CAST({0} * {1} AS HUGEINT)", _wide_decimal(value), str(10**scale))


def from_units(sql: str, type_: Type) -> Value:
    unit = literal(Decimal(1).scaleb(-type_.scale))
    return Value(fill("{0:DECIMAL(38, 0)} * {1}", sql, unit), type_)


def _divided(call: Call) -> Value:
    left, right = call
    if Kind.DECIMAL in (left.kind, right.kind) and Kind.FLOAT not in (left.kind, right.kind):
        scale = (left if left.kind is Kind.DECIMAL else right).type.scale
        top, bottom = units(left, scale + right.type.scale), units(right, right.type.scale)
        return from_units(fill("{0} // {1}", top, bottom), _decimal(left, right, scale))
    low, high = bounds_of(right.type) if right.kind is Kind.INT else (0, 0)
    is_safe = bool(right.constant) or low > 0 or high < 0
    found = _floats("/", left, right, DOUBLE if is_safe else WILD)
    return replace(found, note=_scaled("/", left, right))


def _same_sign(left: Value, right: Value) -> list[Value]:
    """Beside a signed number, an unsigned one that is as wide is read as signed."""
    bits = max(left.type.bits, right.type.bits)
    if left.type.signed == right.type.signed:
        return [left, right]
    return [
        wrapped(fill("{0:HUGEINT}", value), integer(bits), bounds_of(value.type))
        if bounds_of(value.type)[1] >= 1 << (bits - 1)
        else value
        for value in (left, right)
    ]


def _whole_quotient(call: Call) -> Value:
    left, right = call
    if Kind.DECIMAL in (left.kind, right.kind):
        raise wrong_type(left, right)
    type_ = integer(left.type.bits, signed=left.type.signed or right.type.signed)
    if right.constant == 0:
        raise Refuse("it divides by zero")
    if Kind.FLOAT in (left.kind, right.kind):
        sql = fill("CAST(trunc({0:DOUBLE} / {1:DOUBLE}) AS BIGINT)", left, right)
        return Value(sql, type_ if left.kind is Kind.INT else replace(type_, signed=True))
    if left.type.signed != right.type.signed and not left.type.signed and left.type.bits < 64:
        left = wrapped(fill("{0:BIGINT}", left), type_, bounds_of(left.type))
    left, right = _same_sign(left, right)
    most = max(map(abs, bounds_of(left.type)))
    low = 0 if min(bounds_of(left.type)[0], bounds_of(right.type)[0]) >= 0 else -most
    if isinstance(right.constant, int):
        most, low = most // abs(right.constant), -(-low // abs(right.constant))
    if isinstance(left.constant, int) and isinstance(right.constant, int):
        return known(
            number := int(Decimal(left.constant) // right.constant),
            replace(type_, bounds=(number, number)),
        )
    sql = fill("{0} // {1}" if right.constant and not low else "{0:HUGEINT} // {1}", left, right)
    bounds = max(low, type_.limits[0]), min(most, type_.limits[1])
    return Value(
        sql, replace(type_, bounds=bounds, finite=left.type.finite), note=_scaled("/", left, right)
    )


def _remainder(call: Call) -> Value:
    left, right = call
    if Kind.DECIMAL in (left.kind, right.kind):
        raise wrong_type(left, right)
    if Kind.FLOAT in (left.kind, right.kind):
        # It is not C's `fmod`, and differs from it where the quotient is rounded.
        sql = "{0:DOUBLE} - trunc({0:DOUBLE} / {1:DOUBLE}) * {1:DOUBLE}"
        return call.gives(DOUBLE if right.constant else WILD, sql)
    if right.constant == 0:
        raise Refuse("it divides by zero")
    signed = left.type.signed
    type_ = integer(_wider(right) if signed else right.type.bits, signed=signed)
    most = min(max(map(abs, bounds_of(right.type))) - 1, type_.limits[1])
    sql = call.fill(
        "{0} % {1}"
        if isinstance(right.constant, int) and right.constant > 0
        else "{0:HUGEINT} % {1}"
    )
    finite = left.type.finite if most > 2**47 else Finite.ALWAYS
    return Value(sql, replace(type_, bounds=(-most * signed, most), finite=finite))


def _into_period(call: Call) -> Value:
    if call[0].type.name:
        raise wrong_type(*call)
    return _remainder(call.on(times.seconds(call[0]), call[1]))


def _or_zero(how: Rule, call: Call) -> Value:
    if call[1].constant == 0:
        raise Refuse("it divides by zero")
    found = how(call.on(call[0], replace(call[1], sql=call.fill("nullif({1}, 0)"), constant=None)))
    sql = call.fill("CASE WHEN {1} = 0 AND {0} IS NOT NULL THEN 0 ELSE {found} END", found=found)
    return Value(sql, found.type)


def _negated(call: Call) -> Value:
    (value,) = call
    if value.kind is not Kind.INT:
        is_known = isinstance(value.constant, float)
        return known(-value.constant, value.type) if is_known else call.gives(value.type, "-{0}")  # type: ignore[operator]
    type_ = integer(value.type.bits if value.type.signed else _wider(value))
    low, high = bounds_of(value.type)
    if isinstance(value.constant, int) and type_.limits[0] <= -low <= type_.limits[1]:
        return known(-low, replace(type_, bounds=(-low, -low)))
    return wrapped(
        call.fill("-{0:HUGEINT}"), replace(type_, finite=value.type.finite), (-high, -low)
    )


@rule("abs", "number", "$(delta), $(-latency), $(-price)")
def _abs(call: Call) -> Value:
    type_ = call[0].type
    if type_.kind is not Kind.INT:
        return call.gives(type_, "abs({0})")
    bounds = 0, max(map(abs, bounds_of(type_)))
    return call.gives(replace(type_, signed=False, bounds=bounds), "abs({0:HUGEINT})")


@dataclass(frozen=True, slots=True)
class Movable:
    """Notes arithmetic with a constant. ClickHouse moves it out of `min` and `max`, so over no rows
    it applies to their default."""

    how: Rule
    call: Call


def of_default(value: Value) -> Value:
    if not isinstance(moved := value.note, Movable):
        return Value(default(value.type), value.type)
    return moved.how(moved.call.on(*(v if v.fixed else of_default(v) for v in moved.call)))


def _noted(sign: str, how: Rule, call: Call) -> Value:
    found, (left, right) = how(call), call
    by_constant = right.constant is not None and not left.fixed
    by_constant |= left.constant is not None and not right.fixed and sign != "/"
    return (
        replace(found, note=Movable(how, call))
        if by_constant and found.kind is not Kind.DECIMAL
        else found
    )


def _listed(sign: str, name: str, rules: dict[str, Rule], *pairs: str) -> None:
    """An operator, and the function that it stands for."""
    if sign in "+-*/":
        rules = {signature: partial(_noted, sign, how) for signature, how in rules.items()}
    operator(sign, rules, ", ".join(pair.replace(",", f" {sign}", 1) for pair in pairs))
    function(name, rules, ", ".join(f"$({pair})" for pair in pairs))


_NUMBERS = ("level, status", "bytes, delta", "latency, ratio", "price, 3", "user_id, 7")
_listed(
    "+",
    "plus",
    {"number, number": partial(combined, "+"), **intervals.SUMS},
    *_NUMBERS,
    *("ts, 90", "d, 1", "tz, INTERVAL 1 DAY", "ts3, INTERVAL 1 MONTH", "d, INTERVAL 5 HOUR"),
)
_listed(
    "-",
    "minus",
    {"number, number": partial(combined, "-"), **intervals.DIFFERENCES},
    *_NUMBERS,
    *("now(), ts", "ts3, ts", "today(), d", "ts, 60", "tz, INTERVAL 1 WEEK"),
)
_listed(
    "*",
    "multiply",
    {"number, number": partial(combined, "*")},
    *_NUMBERS,
    "price, price",
    "bytes, 18446744073709551615",
)
_listed("/", "divide", {"number, number": _divided}, *_NUMBERS, "delta, level", "3, (price + 1000)")
_listed(
    "%",
    "modulo, mod",
    {
        "number, number": _remainder,
        "time, k": _into_period,
    },
    *("delta, 3", "status, -7", "latency, 2.5", "ts, 60"),
)
_listed(
    "DIV", "intDiv", {"number, number": _whole_quotient}, "delta, 2", "bytes, 7", "latency, 100"
)
function("intDivOrZero", {"int, int": partial(_or_zero, _whole_quotient)}, "$(delta, level)")
function("moduloOrZero", {"int, int": partial(_or_zero, _remainder)}, "$(delta, level)")
function(
    "positiveModulo, pmod",
    {
        "int, k": lambda call: call.gives(
            replace(call[1].type, bounds=(0, call.constant(1))), "({0:HUGEINT} % {1} + {1}) % {1}"
        )
    },
    "$(delta, 3)",
)
_NEGATIONS: dict[str, Rule] = {
    "number": _negated,
    "interval": lambda call: intervals.scaled(call[0], -1),
}
operator("-x", _NEGATIONS, "-level, -bytes, -latency, -price, ts + -INTERVAL 1 DAY")
function("negate", _NEGATIONS, "$(level)")


def _bitwise(sign: str, call: Call) -> Value:
    type_ = integer(max(v.type.bits for v in call), signed=any(v.type.signed for v in call))
    type_ = replace(type_, finite=max(value.type.finite for value in call))
    sql = call.fill(
        "xor({0:HUGEINT}, {1:HUGEINT})" if sign == "^" else f"{{0:HUGEINT}} {sign} {{1}}"
    )
    if len({value.type.signed for value in call}) == 1:
        return Value(sql, type_)
    return wrapped(sql, type_, (-(2**64), 2**64))


for _name, _sign in (("bitAnd", "&"), ("bitOr", "|"), ("bitXor", "^")):
    function(_name, {"int, int": partial(_bitwise, _sign)}, "$(status, 12), $(delta, bytes)")
function(
    "bitTest",
    {"int, scale -> test": "(({0:HUGEINT} >> {1}) & 1) = 1"},
    "$(status, 3)",
    drawn=("bitTest(status, {scale})",),
)


def _shifted(sign: str, call: Call) -> Value:
    value = call[0]
    type_ = integer(value.type.bits, signed=value.type.signed)
    if call.constant(1) >= type_.bits:
        raise Refuse("it shifts every bit out")
    sql = call.fill(
        f"{{0:HUGEINT}} * {2 ** call.constant(1)}" if sign == "<<" else "{0:HUGEINT} >> {1}"
    )
    low, high = (end << call.constant(1) if sign == "<<" else end for end in bounds_of(value.type))
    return wrapped(sql, replace(type_, finite=value.type.finite), (min(low, 0), max(high, 0)))


function("bitShiftLeft", {"int, n": partial(_shifted, "<<")}, "$(level, 3), $(delta, 1)")
function("bitShiftRight", {"int, n": partial(_shifted, ">>")}, "$(status, 3), $(delta, 1)")
