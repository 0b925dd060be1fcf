"""Times, intervals, zones and buckets."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, Kind, Type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, fill, known
from planner.frontend.sql.duckdb.casts import read_as
from planner.frontend.sql.duckdb.identity import evaluated, identity, own_call, type_of
from planner.frontend.sql.duckdb.table import (
    function,
    operator,
    operator_rule,
    rule,
    same,
)
from planner.frontend.sql.duckdb.types import INSTANT, STAMPS, TIMESTAMP, is_literal
from planner.ir.time import ALL_TIME, DAY, EPOCH, HOUR, MINUTE, SECOND

_INTERVAL = stored_type("INTERVAL")
_MILLISECOND = timedelta(milliseconds=1)
_MONDAY = 946_857_600 * SECOND
"""Where `time_bucket` starts counting: 3 January 2000."""
_WIDTHS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY}
_COUNTED = re.compile(r"((?:milli|micro)?second|minute|hour|day|week|month|quarter|year|decade)s?")


def _is_constant(value: Value) -> bool:
    return value.fixed and value.kind is not Kind.NULL and not re.search(r"now\(\)|\$\{", value.sql)


def _parts(interval: Value) -> tuple[int, int] | None:
    """A constant interval's months and milliseconds, if it has just one of the two."""
    if interval.kind is not Kind.INTERVAL or not _is_constant(interval):
        return None
    months = f"year({interval.sql}) * 12 + month({interval.sql})"
    months, microseconds = evaluated(f"[{months}, epoch_us({interval.sql})]")
    if months is None:
        return None
    # `epoch_us` counts a month as 30 days.
    milliseconds, rest = divmod(microseconds - months * 30 * DAY * 1000, 1000)
    fits = not rest and not (months and milliseconds) and abs(milliseconds) < ALL_TIME // 4
    return (months, milliseconds) if fits else None


def shifted(call: Call) -> Value:
    """In UTC every day has 24 hours, so a time moves as its instant does."""
    template = f"{{0}} {call.name} {{1}}"
    type_ = type_of(call, template)
    time, length = call.arguments[:: 1 if call[1].kind is Kind.INTERVAL else -1]
    if length.kind is not Kind.INTERVAL or (call.name == "-" and time is not call[0]):
        return identity(call, template)
    if parts := _parts(length):
        length = Value(
            f"to_months({parts[0]})" if parts[0] else f"to_milliseconds({parts[1]})", _INTERVAL
        )
    return call.on(time, length).gives(type_, template)


@operator_rule(
    "INTERVAL",
    "int, word; word, word?",
    "INTERVAL 5 MINUTE, INTERVAL '2 days 1 hour', INTERVAL '5 min', INTERVAL (level) DAYS",
    "ts + INTERVAL '1.5 hours', ts + INTERVAL '-1' MONTH",
    repeatable=False,
    drawn=("INTERVAL ({int}) {unit!word}", "{interval}"),
)
def _interval(call: Call) -> Value:
    if is_literal(call[0]):
        if len(call) == 2 and not re.fullmatch(r"\s*[-+]?\d+\s*", call.constant(0)):
            raise Refuse("a count that has its unit outside of the quotes must be whole")
        text = " ".join(str(value.constant) for value in call)
        return read_as(known(text), _INTERVAL)
    if not (unit := _COUNTED.fullmatch(call.constant(1))):
        raise Refuse(f"{call.constant(1)} is not a listed unit")
    return call.gives(_INTERVAL, f"to_{unit[1]}s({{0:BIGINT}})")


def _now(_: Call) -> Value:
    return Value("now()", INSTANT, fixed=True)


def _local(_: Call) -> Value:
    return Value("now()", TIMESTAMP)


def _today(_: Call) -> Value:
    return Value("CAST(now() AS DATE)", DATE)


function("now, get_current_timestamp, transaction_timestamp", {"": _now}, "$()::VARCHAR")
function("current_localtimestamp", {"": _local}, "$()::VARCHAR")
function("today, current_date", {"": _today}, "$()")
operator("CURRENT_TIMESTAMP", {"": _now}, "CURRENT_TIMESTAMP")
operator("LOCALTIMESTAMP", {"": _local}, "LOCALTIMESTAMP")
operator("CURRENT_DATE", {"": _today}, "CURRENT_DATE - 1")


@rule("ago", "interval", "$(INTERVAL 1 HOUR)")
def _ago(call: Call) -> Value:
    return shifted(replace(call.on(_now(call), call[0]), name="-"))


@rule("age", "day, day?", "$(ts3, d), $(tz, now()), $(ts)")
def _age(call: Call) -> Value:
    midnight = Value("CAST(CAST(now() AS DATE) AS TIMESTAMP)", TIMESTAMP)
    return identity(call if len(call) == 2 else call.on(midnight, call[0]))


function(
    "date_add",
    {"day, interval": lambda call: shifted(replace(call, name="+"))},
    "$(ts, INTERVAL 2 DAY), $(d, INTERVAL 1 MONTH)",
)


def _bucket(time: Value, width: int, origin: int, type_: Type) -> Value:
    template = f"time_bucket(to_milliseconds({width}), {{0}}, epoch_ms({origin % width}))"
    return Value(fill(template, time), type_)


@rule(
    "date_trunc, datetrunc",
    "unit, temporal",
    "$('hour', ts), $('week', tz), $('month', tz), $('year', d), $('DAY', now()), $('day', d)",
)
def _truncated(call: Call) -> Value:
    unit, type_ = (
        call.constant(0).lower().removesuffix("s"),
        type_of(call, own_call(call), tried=True),
    )
    if call[1].kind in (*STAMPS, Kind.UNKNOWN) and unit in _WIDTHS:
        return _bucket(call[1], _WIDTHS[unit], _MONDAY, type_)
    if call[1].kind in STAMPS and unit in ("month", "quarter", "year"):
        return call.gives(type_, f"date_trunc('{unit}', {{1}})")
    return identity(call)


def _time_bucket(call: Call) -> Value:
    if not _is_constant(call[0]):
        raise Refuse("its width must be a constant")
    type_, parts = type_of(call, own_call(call), tried=True), _parts(call[0])
    width, origin = parts[1] if parts else 0, _origin(call)
    if width > 0 and origin is not None and call[1].kind in (*STAMPS, Kind.UNKNOWN):
        return _bucket(call[1], width, origin, type_)
    return identity(call)


def _origin(call: Call) -> int | None:
    """Of fixed buckets, in milliseconds, where it is known."""
    if len(call) == 2:
        return _MONDAY
    if (offset := _parts(call[2])) and not offset[0]:
        return _MONDAY + offset[1]
    if isinstance(origin := call[2].constant, date):
        start = origin if isinstance(origin, datetime) else datetime.fromordinal(origin.toordinal())
        return None if start.microsecond % 1000 else (start - EPOCH) // _MILLISECOND
    return None


function(
    "time_bucket",
    {"interval, day, day?; interval, day, interval; interval, time, zone": _time_bucket},
    "$(INTERVAL 5 HOUR, ts), $(INTERVAL 2 WEEK, tz), $(INTERVAL 5 MONTH, ts), $(INTERVAL 3 DAY, d)",
    "$(INTERVAL 7 MINUTE, ts, TIMESTAMP '2024-01-01 00:02:30'), $(INTERVAL 1 DAY, ts, "
    "INTERVAL 6 HOUR)",
    "$(INTERVAL 1 DAY, tz, 'America/New_York')",
)


def _in_zone(time: Value, zone: Value, call: Call) -> Value:
    if zone.constant == "UTC" and time.kind in STAMPS:
        return Value(time.sql, TIMESTAMP if time.kind is Kind.INSTANT else INSTANT)
    return identity(call.on(zone, time), "timezone({0}, {1})", tried=True)


operator(
    "AT TIME ZONE",
    {"day, zone": lambda call: _in_zone(call[0], call[1], call)},
    "tz AT TIME ZONE 'America/New_York', ts AT TIME ZONE 'Asia/Tokyo', now() AT TIME ZONE 'UTC'",
)
function(
    "timezone",
    {"zone, day": lambda call: _in_zone(call[1], call[0], call)},
    "$('America/New_York', ts), $('Asia/Kolkata', tz)",
)


def _part(call: Call) -> Value:
    if call.constant(0).lower() == "epoch":
        return _since_epoch(replace(call.on(call[1]), name="epoch"))
    return identity(call, "date_part({0}, {1})", tried=True)


def _since_epoch(call: Call) -> Value:
    return call.gives(type_of(call, own_call(call)), own_call(call))


def _from_count(per_millisecond: float, call: Call) -> Value:
    """A fixed time gets the planner's spelling."""
    value, count = identity(call), call.constant(0)
    if type(count) is int and abs(milliseconds := count / per_millisecond) < ALL_TIME // 4:
        return Value(f"epoch_ms({round(milliseconds)})", value.type)
    return value


operator("EXTRACT", {"part, temporal": _part}, "EXTRACT(epoch FROM tz), EXTRACT(dow FROM d)")
function("date_part, datepart", {"part, temporal": _part}, "$('week', ts), $('hour', tz - d)")
function("epoch, epoch_us, epoch_ns", {"temporal": _since_epoch}, "$(ts3), $(tz), $(d)")
function("epoch_ms", {"temporal": _since_epoch, "int": partial(_from_count, 1)}, "$(tz), $(epoch)")
function("to_timestamp", {"number": partial(_from_count, 1 / SECOND)}, "$(epoch), $(1700000000)")
same(
    "year, quarter, month, week, weekofyear, day, dayofmonth, dayofweek, weekday, isodow, "
    "dayofyear, isoyear, yearweek, decade, century, hour, minute, second, millisecond, microsecond",
    "temporal",
    "$(ts3), $(tz)",
    tried=True,
)
same("dayname, monthname, last_day, julian", "day", "$(tz), $(d)")
same("date_diff, datediff, date_sub, datesub", "unit, day, day", "$('month', d, now())", tried=True)
same("strftime", "day, format; format, day", "$(tz, '%a %d %b %Y %H:%M %z'), $('%V', d)")
same("strptime, try_strptime", "text, format", "$(d::VARCHAR, '%Y-%m-%d')")
same("make_date", "int, int, int", "$(2024, id, 28)")
same("make_time", "int, int, number", "$(id, 30, 1.5)")
same(
    "make_timestamp", "int; int, int, int, int, int, number", "$(epoch), $(2024, id, 1, 2, 3, 4.5)"
)
same(
    "to_years, to_quarters, to_months, to_weeks, to_days, to_hours, to_minutes, to_microseconds",
    "int",
    "ts + $(level)",
)
same("to_seconds, to_milliseconds", "number", "ts + $(latency)")
