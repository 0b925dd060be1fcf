"""The parts of a time, and the whole units between two."""

import re
from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import (
    Refuse,
    Value,
    fill,
    known,
    once,
)
from planner.frontend.sql.clickhouse.coercion import widened, wrong_type
from planner.frontend.sql.clickhouse.table import function, operator_rule, rule
from planner.frontend.sql.clickhouse.times import (
    LENGTHS,
    MONTHS,
    is_recent,
    narrowed,
    on_clocks,
    unit_named,
    zone_of,
)
from planner.frontend.sql.clickhouse.types import (
    DATE32,
    DATETIME,
    INT64,
    UINT32,
    read_type,
)
from planner.frontend.sql.clickhouse.zones import in_range, offsets
from planner.ir.time import DAY


def _part(result: str, template: str, call: Call) -> Value:
    time, zone = call[0], zone_of(call)
    if call.name == "monthName" and time.type.name == DATE32.name:
        raise wrong_type(time)
    by_day_number = re.search("Week|week|ISO|RelativeDay", call.name)
    if by_day_number and min(offsets(zone)) < 0 and not is_recent(time):
        time = replace(time, sql=in_range(time.sql, "1970-01-02"))  # No day has a number below 0.
    return Value(once(template, on_clocks(time, zone)), read_type(result))


_YMD = "year({0}) * 10000 + month({0}) * 100 + day({0})"
_PARTS = {
    "toYear, YEAR": ("day", "UInt16", "year({0})"),
    "toQuarter, QUARTER": ("day", "UInt8", "quarter({0})"),
    "toMonth, MONTH": ("day", "UInt8", "month({0})"),
    "toDayOfMonth, DAY, DAYOFMONTH": ("day", "UInt8", "day({0})"),
    "toDayOfYear, DAYOFYEAR": ("day", "UInt16", "dayofyear({0})"),
    "toHour, HOUR": ("time", "UInt8", "hour({0})"),
    "toMinute, MINUTE": ("time", "UInt8", "minute({0})"),
    "toSecond, SECOND": ("time", "UInt8", "second({0})"),
    "toMillisecond": ("time", "UInt16", "millisecond({0}) % 1000"),
    "toISOYear": ("day", "UInt16", "isoyear({0})"),
    "toISOWeek": ("day", "UInt8", "week({0})"),
    "toYYYYMM": ("day", "UInt32", "year({0}) * 100 + month({0})"),
    "toYYYYMMDD": ("day", "UInt32", _YMD),
    "toYYYYMMDDhhmmss": ("time", "UInt64", "CAST(strftime({0}, '%Y%m%d%H%M%S') AS BIGINT)"),
    "toRelativeYearNum": ("day", "UInt16", "year({0})"),
    "toRelativeMonthNum": ("day", "UInt32", "year({0}) * 12 + month({0})"),
    "toRelativeDayNum": ("day", "UInt32", "CAST({0} AS DATE) - CAST('1970-01-01' AS DATE)"),
    "monthName": ("day", "String", "monthname({0})"),
}
for _names, (_takes, _result, _template) in _PARTS.items():
    _signature = "day" if _names == "monthName" else f"{_takes}; time, zone"
    function(_names, {_signature: partial(_part, _result, _template)}, "$(ts3), $(tz)")


@operator_rule("EXTRACT", "unit, day", "EXTRACT(YEAR FROM d), EXTRACT(HOUR FROM tz)")
def _extract(call: Call) -> Value:
    unit = unit_named(call.constant(0))
    name = (
        "toDayOfMonth" if unit == "day" else "toISOWeek" if unit == "week" else f"to{unit.title()}"
    )
    takes, result, template = next(
        part for names, part in _PARTS.items() if names.split(",")[0] == name
    )
    if takes == "time" and call[1].kind is Kind.DATE:
        raise wrong_type(call[1])
    return _part(result, template, call.on(call[1]))


@rule("toDayOfWeek, DAYOFWEEK", "day, mode?; time, mode, zone", "$(tz), $(d, 1), $(d, 2), $(d, 3)")
def _day_of_week(call: Call) -> Value:
    templates = ("isodow({0})", "isodow({0}) - 1", "dayofweek({0})", "dayofweek({0}) + 1")
    return _part("UInt8", templates[call.constant(1, 0) % 4], call)


def _week(mode: int, *, with_year: bool) -> str:
    """The modes are MySQL's. A week belongs to the year of its first, fourth or last day."""
    into = "(isodow({0}) - 1)" if mode % 2 else "dayofweek({0})"
    deciding = 6 if mode > 7 else 3 if mode in (1, 3, 4, 6) else 0
    day = f"(CAST({{0}} AS DATE) - CAST({into} AS INTEGER) + {deciding})"
    if with_year or mode not in (0, 1, 4, 5):
        return f"year({day}) * 100 + " * with_year + f"(dayofyear({day}) + 6) // 7"
    return f"(dayofyear({{0}}) - {into} + {deciding} + 6) // 7"


function(
    "toWeek, week",
    {
        "day, mode?; time, mode, zone": lambda call: _part(
            "UInt8", _week(call.constant(1, 0), with_year=False), call
        )
    },
    ", ".join(f"$(d, {mode})" for mode in range(10)),
)
function(
    "toYearWeek, yearweek",
    {
        "day, mode?; time, mode, zone": lambda call: _part(
            "UInt32", _week(call.constant(1, 0), with_year=True), call
        )
    },
    ", ".join(f"$(d, {mode})" for mode in range(10)),
)


def _ordinal(unit: str, time: Value, zone: str) -> str:
    """The number of the period that a time lies in."""
    clocks = on_clocks(time, zone)
    day = fill("CAST({0} AS DATE) - CAST('1970-01-01' AS DATE)", clocks)
    if unit in MONTHS:
        return once(f"(year({{0}}) * 12 + month({{0}}) - 1) // {MONTHS[unit]}", clocks)
    if unit in ("day", "week"):
        return day if unit == "day" else fill("({0} + 3) // 7", day)
    if any(offset % 3600 for offset in offsets(zone)) and unit == "hour":
        raise Refuse("hours are not listed for a zone that is no whole number of them from UTC")
    return fill(f"epoch_ms({{0}}) // {LENGTHS[unit]}", widened(time, replace(DATETIME, zone=zone)))


@rule(
    "dateDiff, date_diff, timestampDiff, timestamp_diff",
    "unit, day, day, zone?",
    "$('hour', ts, now()), $('day', tz, now()), $('week', d, ts), $(month, d, today())",
    words=True,
)
def _date_diff(call: Call) -> Value:
    unit, ends = unit_named(call.constant(0)), call.arguments[1:3]
    has_zone = any(offsets(call.constant(3) or end.type.zone) != {0} for end in ends)
    if has_zone and any(end.kind is Kind.DATE for end in ends) and LENGTHS.get(unit, DAY) < DAY:
        raise Refuse("between a date and a time in a zone it is listed for days or longer")
    first, last = (_ordinal(unit, v, call.constant(3) or v.type.zone) for v in (call[1], call[2]))
    return Value(fill("{0} - {1}", last, first), replace(INT64, bounds=(-(2**44), 2**44)))


function(
    "timeDiff",
    {"day, day": lambda call: _date_diff(call.on(known("second"), *call))},
    "$(ts, now())",
)


@rule("age", "unit, day, day", "$('hour', ts, now()), $('day', now(), ts3), $('month', d, today())")
def _age(call: Call) -> Value:
    unit, type_ = unit_named(call.constant(0)), replace(INT64, bounds=(-(2**44), 2**44))
    if any(value.type.zone not in ("", "UTC") for value in call):
        raise Refuse("it is listed only for times in UTC")
    if unit not in MONTHS:
        return call.gives(
            type_,
            f"(epoch_us({{2:TIMESTAMP}}) - epoch_us({{1:TIMESTAMP}})) // {LENGTHS[unit] * 1000}",
        )
    # A month is whole once the day of the month and the time of day have come round.
    place = (
        "((year({n}) * 12 + month({n})) * 32 + day({n})) * 86400000000 + epoch_us({n}) % "
        "86400000000"
    )
    first, last = (
        once(place.replace("{n}", "{0}"), fill("{0:TIMESTAMP}", v)) for v in (call[1], call[2])
    )
    return Value(
        fill(f"({{1}} - {{0}}) // {MONTHS[unit] * 32 * 86_400_000_000}", first, last), type_
    )


for _unit in ("second", "minute", "hour"):
    function(
        f"toRelative{_unit.title()}Num",
        {
            "time": partial(
                lambda unit, call: Value(
                    _ordinal(unit, narrowed(call[0]), call[0].type.zone), UINT32
                ),
                _unit,
            )
        },
        "$(ts), $(tz)",
    )
