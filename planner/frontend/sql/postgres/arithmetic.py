"""The operators of numbers, times and intervals."""

import operator as folds
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, DOUBLE, UNKNOWN, Kind, Type, held
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, once
from planner.frontend.sql.postgres import numerics
from planner.frontend.sql.postgres.buckets import counted_back
from planner.frontend.sql.postgres.casts import in_network
from planner.frontend.sql.postgres.coercion import UNTYPED, implicit, operands, typed
from planner.frontend.sql.postgres.intervals import scaled
from planner.frontend.sql.postgres.literals import Interval, exact, fixed_length, interval, read
from planner.frontend.sql.postgres.table import function, operator, operator_rule
from planner.frontend.sql.postgres.types import (
    INTEGER,
    INTERVAL,
    NUMBERS,
    TIMES,
    TIMESTAMP,
    decimal,
    is_float,
    plain,
    wrong_type,
)


def _truncated(dividend: int, divisor: int) -> int:
    if not divisor:
        raise Refuse("it divides by zero")
    return abs(dividend) // abs(divisor) * (-1 if (dividend < 0) != (divisor < 0) else 1)


_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "+": folds.add,
    "-": folds.sub,
    "*": folds.mul,
    "/": _truncated,
    "%": lambda a, b: a - _truncated(a, b) * b,
}


def _in_type(value: Value, own: Type, type_: Type) -> str:
    """DuckDB would narrow a constant to the other side's type."""
    return value.sql if own.bits == type_.bits else f"CAST({value.sql} AS {held(type_)})"


def _of_integers(sign: str, left: Value, right: Value) -> Value:
    type_ = plain(max(left.type, right.type, key=lambda own: own.bits))
    if isinstance(left.constant, int) and isinstance(right.constant, int):
        return read(str(_FOLDS[sign](left.constant, right.constant)), type_)
    if sign in "/%":
        return Value(fill(f"{{0}} {sign.replace('/', '//')} {{1}}", left, right), type_)
    sides = (
        side.sql if side.constant is not None else f"CAST({side.sql} AS {held(type_)})"
        for side in (left, right)
    )
    return Value(fill(f"{{0}} {sign} {{1}}", *sides), type_)


def of_numbers(sign: str, left: Value, right: Value) -> Value:
    if left.kind is Kind.INT:
        return _of_integers(sign, left, right)
    if sign == "*" and (found := counted_back(left, right) or counted_back(right, left)):
        return found
    if is_float(left.type):
        if sign == "%":
            raise wrong_type(left, right)
        sql = fill(f"{{0}} {sign.replace('/', '//')} {{1}}", left, right)
        return Value(
            sql, plain(left.type), note=numerics.Ratio(left, right) if sign == "/" else None
        )
    if sign == "/":
        return numerics.divided(left, right)
    if sign != "%":
        return numerics.combined(sign, left, right)
    if left.kind is right.kind is Kind.DECIMAL:
        scale = max(left.type.scale, right.type.scale)
        type_ = decimal(38, scale, numerics.name_of_both(left.type, right.type))
        return Value(fill(f"{{0:{held(type_)}}} % {{1:{held(type_)}}}", left, right), type_)
    times = numerics.rounded(numerics.divided(left, right), "trunc")
    return numerics.combined("-", left, numerics.combined("*", times, right))


def shifted(time: Value, sign: str, span: Value) -> Value:
    """In UTC a day is always 24 hours, so a constant needs only its months and its length."""
    type_, sql = TIMESTAMP if time.kind in (Kind.DATE, Kind.UNKNOWN) else plain(time.type), time.sql
    steps = [span.sql]
    if isinstance(parts := span.constant, Interval):
        steps = [f"to_months({parts.months})"] * bool(parts.months)
        steps += [fixed_length(parts.length)] * bool(parts.length or not steps)
    for step in steps:
        sql = fill(f"{{0}} {sign} {{1}}", sql, step)
    return Value(sql, type_)


def _of_times(sign: str, left: Value, right: Value) -> Value | None:
    sql = fill(f"{{0}} {sign} {{1}}", left, right)
    match left.kind, right.kind:
        case Kind.DATE | Kind.TIMESTAMP | Kind.INSTANT | Kind.UNKNOWN, Kind.INTERVAL:
            return shifted(left, sign, right)
        case Kind.TIME, Kind.INTERVAL:
            return Value(sql, plain(left.type))
        case Kind.INTERVAL, Kind.INTERVAL:
            if isinstance(left.constant, Interval) and isinstance(right.constant, Interval):
                return interval(Interval(*map(_FOLDS[sign], left.constant, right.constant)))
            return Value(sql, INTERVAL)
        case Kind.DATE, Kind.INT if right.type.bits <= 32:
            days = right.constant
            if isinstance(left.constant, date) and isinstance(days, int) and abs(days) < 9999:
                return known(_FOLDS[sign](left.constant, timedelta(days)), DATE)
            return Value(fill(f"{{0}} {sign} {{1:INTEGER}}", left, right), DATE)
        case Kind.DATE, Kind.TIME if sign == "+":
            return Value(sql, TIMESTAMP)
        case Kind.DATE, Kind.DATE if sign == "-":
            return Value(sql, INTEGER)
        case Kind.TIME, Kind.TIME if sign == "-":
            return Value(
                fill("to_microseconds(epoch_us({0}) - epoch_us({1}))", left, right), INTERVAL
            )
        case a, b if sign == "-" and {a, b} & set(TIMES) and {a, b} <= {*TIMES, Kind.UNKNOWN}:
            return Value(fill("{0:TIMESTAMP} - {1:TIMESTAMP}", left, right), INTERVAL)
        case _:
            return None


def _beside(value: Value, sign: str, other: Value) -> Value:
    """Quoted text or NULL beside a time or an interval."""
    if value.kind not in UNTYPED:
        return value
    if sign == "+" and other.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        return typed(value, INTERVAL)
    if sign == "+" and other.kind in (Kind.DATE, Kind.TIME):
        raise wrong_type(other, value)
    return typed(value, DOUBLE) if sign in "*/" and other.kind is Kind.INTERVAL else value


def arithmetic(sign: str, call: Call) -> Value:
    if call[0].kind in UNTYPED and call[1].kind in UNTYPED:
        raise wrong_type(*call)
    left, right = operands(_beside(call[0], sign, call[1]), _beside(call[1], sign, call[0]))
    found = None
    if left.kind in NUMBERS and right.kind in NUMBERS:
        found = of_numbers(sign, left, right)
    elif sign in "+-":
        found = _of_times(sign, left, right)
        found = found or (_of_times(sign, right, left) if sign == "+" else None)
    elif sign in "*/":
        span, factor = (
            (right, left) if sign == "*" and right.kind is Kind.INTERVAL else (left, right)
        )
        if span.kind is Kind.INTERVAL and implicit(factor, DOUBLE):
            found = scaled(span, sign, factor)
    if found is None and Kind.UNKNOWN in (left.kind, right.kind):
        found = Value(fill(f"{{0}} {sign.replace('/', '//')} {{1}}", left, right), UNKNOWN)
    if found is None:
        raise wrong_type(left, right)
    return found


_CASES = {
    "+": (
        "status + level, delta + 0.5, price + bytes, ratio + ratio, ratio + 1, price / 4 + 0.1",
        "d + 1, d + interval '1 month 1 hour', ts + '90 min', interval '1 day' + tz, "
        "d + time '10:30'",
    ),
    "-": (
        "level - status, price - 0.005, latency - price, round(price::float8::numeric - 12.495, 2)",
        "d - 7, d - date '2024-01-01', now() - ts3, d - ts, tz - interval '1 year -1 day'",
        "ts - '2024-01-01', ts::time - time '12:00', interval '1 day' - interval '1 hour'",
    ),
    "*": (
        "status * 1000, (price * 1.50)::text, bytes * price, ratio * 3, ratio * ratio, 6 * 7",
        "(delta * interval '1 day 1 hour')::text, (interval '1 month 1 day' * ratio)::text",
    ),
    "/": (
        "delta / 2, -7 / 2, price / 3, bytes / 1000.0, latency / 3, 100 / nullif(delta, 0)",
        "((now() - ts3) / 7)::text, (interval '1 month' / status)::text, ratio / 3",
    ),
    "%": ("delta % 5, price % 0.7, -7 % 2, (price / 4) % 2",),
}
for _sign, _cases in _CASES.items():
    _drawn = [f"{{number}} {_sign} {{number}}"] * 4
    _drawn += [f"{{moment}} {_sign} {{interval}}", "{moment} - {moment}"] * (_sign in "+-")
    _drawn += [f"{{interval}} {_sign} {{level}}"] * (_sign in "*/")
    operator(
        _sign, {"any, any": partial(arithmetic, _sign)}, *_cases, drawn=tuple(_drawn), strict=False
    )
function("mod", {"number, number": partial(arithmetic, "%")}, "$(delta, 5), $(price, 2)")


@operator_rule("-x", "number; interval", "-delta, -price, -ratio, -(now() - ts), -interval '1 day'")
def _negated(call: Call) -> Value:
    match constant := call[0].constant:
        case Interval():
            return interval(Interval(*map(folds.neg, constant)))
        case Decimal():
            return exact(constant.copy_negate())
        case int():
            return read(str(-constant), call[0].type)
        case _:
            return call.gives(plain(call[0].type), "-{0}")


def _bitwise(template: str, call: Call) -> Value:
    type_ = plain(max((value.type for value in call), key=lambda own: own.bits))
    return Value(fill(template, *(_in_type(v, v.type, type_) for v in call)), type_)


def _shift_left(call: Call) -> Value:
    """The bits that leave the type are lost."""
    type_, places = plain(call[0].type), call.constant(1) % max(call[0].type.bits, 32)
    half = 1 << (type_.bits - 1)
    wrapped = f"((({{0:HUGEINT}} * {1 << places}) + {half}) & {2 * half - 1}) - {half}"
    return Value(once(f"CAST({wrapped} AS {held(type_)})", call[0]), type_)


def _shift_right(call: Call) -> Value:
    places = call.constant(1) % max(call[0].type.bits, 32)
    return call.gives(plain(call[0].type), f"{{0:BIGINT}} >> {places}")


for _sign, _template in {"&": "{0} & {1}", "|": "{0} | {1}", "#": "xor({0}, {1})"}.items():
    operator(_sign, {"integral, integral": partial(_bitwise, _template)}, f"delta {_sign} status")
operator("~x", {"integral": partial(_bitwise, "~{0}")}, "~delta, ~delta + 1")
operator(
    "<<",
    {"integral, index": _shift_left, "inet, word": in_network},
    "delta << 30, status << 8, bytes << 2, ip::inet << '10.0.0.0/8'",
)
operator(">>", {"integral, index": _shift_right}, "delta >> 1, bytes >> 10")
