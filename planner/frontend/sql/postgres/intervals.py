"""Intervals: months, days and microseconds, which stay apart."""

from decimal import Decimal

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, once
from planner.frontend.sql.postgres.literals import (
    DAY,
    LENGTHS,
    SECOND,
    Interval,
    interval,
    read,
    read_interval,
)
from planner.frontend.sql.postgres.numerics import as_double
from planner.frontend.sql.postgres.table import function, operator_rule, rule
from planner.frontend.sql.postgres.types import INTERVAL

MONTHS = "(year({0}) * 12 + month({0}))"
DAYS = "day({0})"
MICROSECONDS = f"(epoch_us({{0}}) - ({MONTHS} * 30 + {DAYS}) * {DAY})"
_FIELDS = {
    "years": Interval(months=12),
    "months": Interval(months=1),
    "weeks": Interval(days=7),
    "days": Interval(days=1),
    "hours": Interval(microseconds=3600 * SECOND),
    "mins": Interval(microseconds=60 * SECOND),
    "secs": Interval(microseconds=SECOND),
}


def of_parts(months: str, days: str, microseconds: str) -> str:
    """The parts may be templates."""
    return (
        f"to_months(CAST({months} AS INTEGER)) + to_days(CAST({days} AS INTEGER))"
        f" + to_microseconds(CAST({microseconds} AS BIGINT))"
    )


def scaled(span: Value, sign: str, factor: Value) -> Value:
    """What is left of a month goes to the days, and what is left of a day to the time."""
    parts, number = span.constant, factor.constant
    if isinstance(parts, Interval) and isinstance(number, int | Decimal) and number:
        results = [
            part * Decimal(number) if sign == "*" else part / Decimal(number) for part in parts
        ]
        if all(result == int(result) for result in results):
            return interval(Interval(*map(int, results)))
    if sign == "*" and factor.kind is Kind.INT:
        return Value(fill("{0} * {1:BIGINT}", span, factor), INTERVAL)
    by = sign.replace("/", "//") + " {1}"
    fields = (f"CAST({part} AS DOUBLE) {by}" for part in (MONTHS, DAYS, MICROSECONDS))
    spare_days = "(round_even(({0} - trunc({0})) * 30 * 1e6, 0) / 1e6)"
    seconds = f"({{1}} - trunc({{1}}) + {spare_days} - trunc({spare_days})) * 86400"
    seconds = f"(round_even({seconds} * 1e6, 0) / 1e6)"
    carried = f"trunc({seconds} / 86400)"
    template = of_parts(
        "trunc({0})",
        f"trunc({{1}}) + trunc({spare_days}) + {carried}",
        f"{{2}} + ({seconds} - {carried} * 86400) * 1e6",
    )
    whole = once(template, *fields)
    return Value(once(whole, span, as_double(factor), depth=1), INTERVAL)


@operator_rule(
    "INTERVAL",
    "word, word?",
    "interval '1 year 2 mons 3 days 04:05:06.5'::text, interval '1.5 weeks ago'::text",
    "interval '1h30m', interval '90', interval 'P1DT2H', interval '-1 day +2 hours', "
    "'5m'::interval",
    "interval '3' hour, interval '2' day, interval '1.5' minute, interval '1' month::text",
    repeatable=False,
)
def _interval(call: Call) -> Value:
    text, unit = call.constant(0), call.constant(1)
    if unit is None:
        return read(text, INTERVAL)
    if not text.strip().lstrip("+-").replace(".", "", 1).isdecimal():
        raise Refuse("before a unit, only a number is listed")
    whole = text if unit == "second" else str(int(Decimal(text)))
    return interval(read_interval(whole, unit))


@rule(
    "make_interval",
    "; number...",
    "$(hours => 2), $(days => delta, secs => latency), $(1, 2, 3, 4, 5, 6, 7.5)::text",
    drawn=("make_interval(mins => {int})", "make_interval(days => {int}, secs => {double})"),
    repeatable=False,
)
def _make_interval(call: Call) -> Value:
    names = [value.keyword.lower() or name for value, name in zip(call, _FIELDS, strict=False)]
    if len(set(names) & _FIELDS.keys()) != len(call):
        raise Refuse(f"its arguments are {', '.join(_FIELDS)}")
    terms = []
    for name, value in zip(names, call, strict=True):
        if name != "secs" and (value.kind is not Kind.INT or value.type.bits > 32):
            raise Refuse(f"{name} must be an integer")
        if name == "secs" and value.constant is None:
            sql = fill("to_microseconds(CAST({0} * 1e6 AS BIGINT))", as_double(value))
            terms.append(Value(sql, INTERVAL))
        else:
            terms.append(scaled(interval(_FIELDS[name]), "*", value))
    parts = [term.constant for term in terms if isinstance(term.constant, Interval)]
    if len(parts) == len(terms):
        return interval(Interval(*map(sum, zip(*parts, strict=True))))
    return Value(" + ".join(f"({term.sql})" for term in terms), INTERVAL)


def _justified(larger: str, smaller: str, size: int) -> tuple[str, str]:
    """Whole units are carried, and then both parts are given one sign."""
    total = f"({larger} * {size} + {smaller})"
    return f"{total} // {size}", f"{total} % {size}"


_TOTAL = "epoch_us({0})"
for _name, _template in {
    "justify_hours": of_parts(MONTHS, *_justified(DAYS, MICROSECONDS, LENGTHS["day"])),
    "justify_days": of_parts(*_justified(MONTHS, DAYS, 30), MICROSECONDS),
    "justify_interval": of_parts(
        f"{_TOTAL} // {30 * DAY}", f"{_TOTAL} % {30 * DAY} // {DAY}", f"{_TOTAL} % {DAY}"
    ),
}.items():
    function(
        _name,
        {"interval": lambda call, template=_template: Value(once(template, *call), INTERVAL)},
        "$(delta * interval '11 days -50 hours')::text, $(interval '1 mon -1 day')::text",
    )
