"""The start of the period that a time lies in, on ClickHouse's own grids."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, Kind
from planner.frontend.sql.binding.values import Refuse, Value, failing, fill, literal, once
from planner.frontend.sql.clickhouse.coercion import wrong_type
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.times import (
    LENGTHS,
    MONTHS,
    is_recent,
    narrowed,
    on_clocks,
    unit_named,
    zone_of,
)
from planner.frontend.sql.clickhouse.types import ANY_TIME, DATE32, DATETIME, datetime64
from planner.frontend.sql.clickhouse.zones import in_range, instant, local, offsets
from planner.ir.time import DAY, HOUR, MINUTE, SECOND

_MONDAY, _SUNDAY = 4 * DAY, 3 * DAY


def _bucket(time: str, width: int, origin: int = 0) -> str:
    return fill(f"time_bucket(to_milliseconds({width}), {{0}}, epoch_ms({origin % width}))", time)


def _inside(time: Value, zone: str, *, always: bool = False) -> Value:
    """Where the start of its period could lie before 1970, a time that early fails."""
    if is_recent(time) or (offsets(zone) == {0} and not always):
        return time
    return replace(time, sql=in_range(time.sql, "1980-01-01" if always else "1970-01-03"))


def _narrowed(call: Call) -> Call:
    """A call whose result has a smaller range than its DateTime64 or Date32."""
    return call.on(narrowed(call[0]), *call.arguments[1:])


def _first_day(time: Value, zone: str, count: int, unit: str, origin: int = _MONDAY) -> str:
    """Midnight on the zone's clocks. Days count from 1970, months from 1900 and years from 0."""
    time = _inside(time, zone) if count == 1 or unit == "day" else _inside(time, zone, always=True)
    clocks = fill("{0:TIMESTAMP}", time) if time.kind is Kind.DATE else local(time.sql, zone)
    if unit not in MONTHS:
        return _bucket(clocks, count * LENGTHS[unit], origin if unit == "week" else 0)
    if count == 1:
        return fill(f"date_trunc('{unit}', {{0}})", clocks)
    first = 0 if unit == "year" else 1900
    past = f"((year({{0}}) - {first}) * 12 + month({{0}}) - 1) % {count * MONTHS[unit]}"
    return once(f"date_trunc('month', {{0}}) - to_months(CAST({past} AS INTEGER))", clocks)


def start_of(time: Value, zone: str, count: int, unit: str) -> str:
    """As an instant."""
    if unit in MONTHS or LENGTHS[unit] >= DAY:
        return instant(
            _first_day(_inside(time, "", always=unit == "week"), zone, count, unit),
            zone,
            is_start=True,
        )
    width = count * LENGTHS[unit]
    in_hours = not any(offset % 3600 for offset in offsets(zone))
    if unit == "hour" and (count > 1 or not in_hours):
        time = _inside(time, zone)
        # Hours count from each midnight, so the last period of a day may be short.
        if len(offsets(zone)) == 1 and not DAY % width:
            return _bucket(time.sql, width, -min(offsets(zone)) * SECOND)
        into_day = f"epoch_ms({{0}}) % {DAY} // {width} * {width}"
        start = f"{_bucket('{0}', DAY)} + to_milliseconds({into_day})"
        if DAY % width:
            return instant(once(start, _bucket(local(time.sql, zone), HOUR)), zone, is_start=True)
        return instant(_bucket(local(time.sql, zone), width), zone, is_start=True)
    if any(offset % 60 for offset in offsets(zone)) or (
        unit == "second" and not in_hours and width % MINUTE and MINUTE % width
    ):
        raise Refuse(f"its grid in the zone {zone} is not listed")
    return _bucket(time.sql, width)


def _as_date(clocks: str) -> str:
    return fill("CAST({0} AS DATE)", clocks)


@rule(
    "toStartOfInterval",
    "day, interval, zone?; time, interval, time",
    ", ".join(
        f"$(ts, INTERVAL {n})"
        for n in ("7 SECOND", "7 MINUTE", "5 HOUR", "3 DAY", "2 WEEK", "5 MONTH", "3 YEAR")
    ),
    ", ".join(
        f"$(tz, INTERVAL {n})"
        for n in ("1 HOUR", "2 HOUR", "5 HOUR", "1 DAY", "1 WEEK", "3 QUARTER")
    ),
    "$(ts3, INTERVAL 200 MILLISECOND), $(d, INTERVAL 2 MONTH), $(ts, INTERVAL 6 HOUR, "
    "'Asia/Kolkata')",
    "$(ts, INTERVAL 6 HOUR, toDateTime('2020-01-01 00:30:00'))",
    drawn=(
        "toStartOfInterval({time}, {interval})",
        "toStartOfInterval(ts, {interval}, toDateTime('2020-01-01 00:31:07'))",
    ),
)
def _of_interval(call: Call) -> Value:
    time, count, unit, zone = call[0], call[1].constant, call[1].type.name, zone_of(call)
    if not isinstance(count, int) or not 0 < count < 2**31:
        raise Refuse("its interval must be constant and positive")
    if time.kind is Kind.DATE:
        if (unit not in MONTHS and LENGTHS[unit] < DAY) or len(call) > 2:
            raise wrong_type(*call)
        return Value(_as_date(_first_day(time, "", count, unit)), time.type)
    type_ = replace(time.type, zone=zone)
    if unit == "millisecond":
        if not type_.name and time.type is not ANY_TIME:
            raise wrong_type(time, call[1])
        type_ = datetime64(max(3, type_.scale), zone)
    if len(call) < 3 or call[2].kind is Kind.TEXT:
        return Value(start_of(time, zone, count, unit), type_)
    origin = call[2].constant
    time = replace(
        time, sql=once(failing("{0} < {1}", "the origin is after the time", "{0}"), time, call[2])
    )
    if (
        not isinstance(origin, datetime)
        or unit in MONTHS
        or type_.name
        or call[2].type.name
        or offsets(zone) != {0}
        or (unit == "hour" and 24 % count)
    ):
        raise Refuse("an origin is listed for a DateTime, a fixed length and a constant")
    since = (origin - datetime(1970, 1, 1)) // timedelta(milliseconds=1)
    return Value(_bucket(time.sql, count * LENGTHS[unit], since), type_)


def _of_time(count: int, unit: str, call: Call) -> Value:
    call = _narrowed(call)
    zone = zone_of(call)
    return Value(start_of(call[0], zone, count, unit), replace(DATETIME, zone=zone))


for _names, _count, _unit in (
    ("toStartOfMinute", 1, "minute"),
    ("toStartOfFiveMinutes, toStartOfFiveMinute", 5, "minute"),
    ("toStartOfTenMinutes", 10, "minute"),
    ("toStartOfFifteenMinutes", 15, "minute"),
    ("timeSlot", 30, "minute"),
    ("toStartOfHour", 1, "hour"),
):
    function(
        _names,
        {"time, zone?": partial(_of_time, _count, _unit)},
        "$(ts3), $(tz), $(ts, 'Asia/Kolkata')",
    )
function(
    "toStartOfDay",
    {"day, zone?": partial(_of_time, 1, "day")},
    "$(ts3), $(tz), $(d), $(ts, 'America/Santiago')",
)


@rule("toStartOfSecond", "time", "$(ts3)")
def _of_second(call: Call) -> Value:
    if not call[0].type.name and call[0].type is not ANY_TIME:
        raise wrong_type(call[0])
    return Value(_bucket(call[0].sql, SECOND), call[0].type)


def _from_1970(day: str, time: Value) -> str:
    """The first week of 1970 starts on its first day."""
    first = literal(date(1970, 1, 1))
    return day if is_recent(time) else once("CASE WHEN {0} < {1} THEN {1} ELSE {0} END", day, first)


def _of_days(unit: str, call: Call) -> Value:
    call = _narrowed(call)
    first = _as_date(_first_day(call[0], zone_of(call), 1, unit))
    return Value(_from_1970(first, call[0]) if unit == "week" else first, DATE)


for _names, _unit in (
    ("toMonday", "week"),
    ("toStartOfMonth", "month"),
    ("toStartOfQuarter", "quarter"),
    ("toStartOfYear", "year"),
):
    function(
        _names, {"day; time, zone": partial(_of_days, _unit)}, "$(d), $(tz), $(ts3, 'Asia/Tokyo')"
    )


def _of_week(later: int, call: Call) -> Value:
    call = _narrowed(call)
    origin = _MONDAY if call.constant(1, 0) % 2 else _SUNDAY
    first = _as_date(_first_day(call[0], zone_of(call), 1, "week", origin))
    return Value(f"{first} + {later}" if later else _from_1970(first, call[0]), DATE)


for _name, _later in (("toStartOfWeek", 0), ("toLastDayOfWeek", 6)):
    function(
        _name,
        {"day, mode?; time, mode, zone": partial(_of_week, _later)},
        "$(d), $(tz, 1), $(ts, 2, 'Asia/Tokyo')",
    )
function(
    "toLastDayOfMonth, LAST_DAY",
    {
        "day; time, zone": lambda call: Value(
            fill(
                "last_day({0})", on_clocks(_inside(narrowed(call[0]), zone_of(call)), zone_of(call))
            ),
            DATE,
        )
    },
    "$(d), $(tz)",
)


@rule(
    "dateTrunc, date_trunc",
    "unit, day; unit, time, zone",
    "$('hour', ts3), $('day', tz), $('week', ts), $('month', d), $('day', ts, 'Asia/Tokyo')",
)
def _truncated(call: Call) -> Value:
    unit, time, zone = unit_named(call.constant(0)), call[1], zone_of(call, 1)
    if unit != call.constant(0).lower():
        raise Refuse(f"write its unit as '{unit}'")
    is_wide = bool(time.type.name)
    if unit in MONTHS or unit == "week":
        first = _as_date(_first_day(time, zone, 1, unit))
        return (
            Value(first, DATE32)
            if is_wide
            else Value(_from_1970(first, time) if unit == "week" else first, DATE)
        )
    if (time.kind is Kind.DATE and unit != "day") or (unit == "millisecond" and not is_wide):
        raise wrong_type(time)
    type_ = (
        datetime64(3 * (unit == "millisecond"), zone) if is_wide else replace(DATETIME, zone=zone)
    )
    return Value(start_of(time, zone, 1, unit), type_)


function(
    "toStartOfISOYear",
    {
        "day": lambda call: Value(
            once(
                "CAST(time_bucket(to_days(7), make_date(isoyear({0}), 1, 4)) AS DATE)",
                on_clocks(_inside(narrowed(call[0]), "", always=True), zone_of(call)),
            ),
            DATE,
        )
    },
    "$(d), $(tz)",
)


@rule("toStartOfMillisecond", "time", "$(ts3)")
def _of_millisecond(call: Call) -> Value:
    return Value(_bucket(call[0].sql, 1), _of_second(call).type)
