"""Intervals, and the sums and differences of times."""

import re
from dataclasses import replace
from datetime import date
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Rule
from planner.frontend.sql.binding.types import Kind, Type
from planner.frontend.sql.binding.values import (
    BARE_WORD,
    Refuse,
    Value,
    fill,
    known,
    literal,
)
from planner.frontend.sql.clickhouse.coercion import whole, widened, wrong_type
from planner.frontend.sql.clickhouse.table import function, operator_rule
from planner.frontend.sql.clickhouse.times import (
    LENGTHS,
    MONTHS,
    SHORT_UNITS,
    constant_time,
    is_recent,
    seconds,
    unit_named,
)
from planner.frontend.sql.clickhouse.types import (
    DATETIME,
    INT64,
    bounds_of,
    datetime64,
    decimal,
    integer,
)
from planner.frontend.sql.clickhouse.zones import in_range, instant, local, offsets, read_time
from planner.ir.time import DAY


def interval(count: Value, unit: str) -> Value:
    """Its SQL is just its count."""
    if count.kind is Kind.FLOAT and not (
        isinstance(count.constant, float) and count.constant.is_integer()
    ):
        count = Value(fill("CAST(trunc({0}) AS BIGINT)", count), INT64)
    elif count.kind is Kind.FLOAT or (
        count.kind is Kind.TEXT and re.fullmatch(r"-?\d{1,15}", str(count.constant))
    ):
        count = whole(int(count.constant))  # type: ignore[call-overload]
    elif count.kind is not Kind.INT and not count.variable:
        raise wrong_type(count)
    return Value(
        count.sql,
        Type(Kind.INTERVAL, unit),
        count.constant if not count.variable else None,
        fixed=count.fixed,
    )


def scaled(length: Value, factor: int) -> Value:
    if length.items:
        return replace(length, items=tuple(scaled(item, factor) for item in length.items))
    if isinstance(length.constant, int):
        return known(length.constant * factor, length.type)
    return replace(
        length, sql=fill("{0:BIGINT} * {1}", length, str(factor)) if factor != 1 else length.sql
    )


def _several(*lengths: Value) -> Value:
    items = tuple(item for length in lengths for item in length.items or (length,))
    return items[0] if len(items) == 1 else Value("NULL", Type(Kind.INTERVAL), items=items)


@operator_rule(
    "INTERVAL",
    "number, unit; text, unit?",
    "ts - INTERVAL '1 day 2 hours', ts + INTERVAL '2' HOUR, d + INTERVAL level MONTH, "
    "toDateTime(0) - 1, toDate(0) - 1",
    drawn=("{day} + INTERVAL level {unit!word}",),
    repeatable=False,
)
def _interval(call: Call) -> Value:
    if len(call) == 2:
        return interval(call[0], unit_named(call.constant(1)))
    if not re.fullmatch(r"(\s*-?\d{1,15} +[A-Za-z]+)+", written := call.constant(0) or ""):
        raise Refuse("it needs a count and a unit")
    terms = re.findall(r"(-?\d+) +(\w+)", written)
    return _several(*(interval(whole(int(count)), unit_named(unit)) for count, unit in terms))


def shifted(time: Value, length: Value, sign: int = 1) -> Value:
    """Days and months are those of the time's zone."""
    if time.kind is Kind.TEXT:
        if time.constant is None:
            raise wrong_type(time, length)
        time = constant_time(read_time(str(time.constant), ""), datetime64(3))
    if length.items:
        for item in length.items:
            time = shifted(time, item, sign)
        return time
    if isinstance(length.constant, int) and length.constant < 0:
        length, sign = scaled(length, -1), -sign
    unit, mark = length.type.name, "+" if sign > 0 else "-"
    by_calendar = unit in MONTHS or LENGTHS[unit] >= DAY
    if time.kind is Kind.DATE and not by_calendar:
        if unit == "millisecond":
            raise wrong_type(time, length)
        time = widened(time, datetime64(3) if time.type.name else DATETIME)
    type_ = (
        datetime64(max(3, time.type.scale), time.type.zone) if unit == "millisecond" else time.type
    )
    zone = type_.zone if unit in MONTHS or (by_calendar and len(offsets(type_.zone)) > 1) else ""
    if unit in MONTHS:
        span = fill("to_months({0:INTEGER})", scaled(length, MONTHS[unit]))
    elif time.kind is Kind.DATE:
        days = scaled(length, LENGTHS[unit] // DAY)
        wraps = length.constant is None and not type_.name
        span = fill("CAST({0} % 65536 AS INTEGER)" if wraps else "{0:INTEGER}", days)
    else:
        span = fill("to_milliseconds({0})", scaled(length, LENGTHS[unit]))
    sql = instant(fill(f"{{0}} {mark} {{1}}", local(time.sql, zone), span), zone)
    if len(offsets(zone)) > 1 and not length.constant:
        sql = fill("CASE WHEN {0} = 0 THEN {1} ELSE {2} END", length, time, sql)
    sql = f"CAST({sql} AS DATE)" if time.kind is Kind.DATE and unit in MONTHS else sql
    longest = isinstance(length.constant, int) and length.constant * (
        LENGTHS.get(unit) or MONTHS[unit] * 31 * DAY
    )
    is_short = isinstance(length.constant, int) and longest < 30 * 365 * DAY
    is_column = re.fullmatch(r"[\w.]+", time.sql)
    if not (is_short and (is_recent(time) or (is_column and (sign > 0 or type_.name)))):
        sql = _kept_in_range(sql, type_, wraps=unit not in MONTHS and not zone)
    return Value(sql, type_, fixed=time.fixed)


def _kept_in_range(sql: str, type_: Type, *, wraps: bool) -> str:
    if type_.name:
        return in_range(sql, "1900-01-01", "2262" if type_.scale == 9 else "2299")
    if not wraps:
        return in_range(sql)
    if type_.kind is Kind.DATE:
        return fill("{1} + CAST(({0} - {1}) & 65535 AS INTEGER)", sql, literal(date(1970, 1, 1)))
    return fill("epoch_ms(((epoch_ms({0}) // 1000) & 4294967295) * 1000)", sql)


def _by_number(sign: int, time: Value, count: Value) -> Value:
    if count.kind is not Kind.INT:
        raise wrong_type(time, count)
    if (
        count.constant is None
        and not time.type.name
        and max(map(abs, bounds_of(count.type))) > 2**32
    ):
        count = replace(count, sql=fill(f"{{0}} % {2**32}", count))  # The sum wraps around anyway.
    return shifted(time, interval(count, "day" if time.kind is Kind.DATE else "second"), sign)


def _between(call: Call) -> Value:
    left, right = call
    if left.kind is not right.kind:
        raise wrong_type(left, right)
    if left.kind is Kind.DATE:
        return call.gives(integer(32), "{0} - {1}")
    if not (left.type.name or right.type.name):
        return Value(fill("{0} - {1}", seconds(left), seconds(right)), integer(32))
    type_ = decimal(18, max(left.type.scale, right.type.scale))
    sql = (
        "CAST(CAST(epoch_us({0}) - epoch_us({1}) AS DECIMAL(30, 0)) * 0.000001 AS DECIMAL(38, "
        "{scale}))"
    )
    return call.gives(type_, sql.replace("{scale}", str(type_.scale)))


SUMS: dict[str, Rule] = {
    "day, interval; text, interval": lambda call: shifted(call[0], call[1]),
    "interval, day": lambda call: shifted(call[1], call[0]),
    "day, int": lambda call: _by_number(1, *call),
    "int, day": lambda call: _by_number(1, call[1], call[0]),
    "interval, interval": lambda call: _several(*call),
}
DIFFERENCES: dict[str, Rule] = {
    "day, interval; text, interval": lambda call: shifted(call[0], call[1], -1),
    "day, int": lambda call: _by_number(-1, *call),
    "day, day": _between,
}


def _moved(unit: str, sign: int, call: Call) -> Value:
    return shifted(call[0], interval(call[1], unit), sign)


for _unit in SHORT_UNITS:
    _title = _unit.title()
    function(
        f"toInterval{_title}",
        {"number": partial(lambda unit, call: interval(call[0], unit), _unit)},
        "ts3 + $(level)",
        drawn=(f"{{time}} - toInterval{_title}({{n}})",),
        repeatable=False,
    )
    for _verb, _sign in (("add", 1), ("subtract", -1)):
        function(
            f"{_verb}{_title}s",
            {"day, int; text, int": partial(_moved, _unit, _sign)},
            "$(ts, 1), $(tz, status % 7), $(ts3, -level % 9)",
            drawn=(f"{_verb}{_title}s({{day}}, {{index}})",),
            repeatable=False,
        )


def _added(sign: int, call: Call) -> Value:
    if len(call) == 2:
        return shifted(call[0], call[1], sign)
    if call[0].note is not BARE_WORD:
        raise Refuse("write its unit without quotes")
    return shifted(call[2], interval(call[1], unit_named(call.constant(0))), sign)


for _names, _sign in (
    ("dateAdd, date_add, timestampAdd, timestamp_add", 1),
    ("dateSub, date_sub, timestampSub, timestamp_sub", -1),
):
    function(
        _names,
        {"unit, number, day; unit, number, text": partial(_added, _sign)},
        "$(HOUR, 2, ts), $(MONTH, 1, d), $(s, -10, '2024-01-01 00:00:00')",
        drawn=(f"{_names.split(',')[0]}({{unit!word}}, {{index}}, {{day}})",),
        repeatable=False,
        words=True,
    )
function("addDate", {"day, interval": partial(_added, 1)}, "$(d, INTERVAL 1 YEAR)")
function("subDate", {"day, interval": partial(_added, -1)}, "$(d, INTERVAL 1 YEAR)")
