"""The clock, zones, and the fields of a time."""

from datetime import datetime, timedelta
from decimal import Decimal

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, once
from planner.frontend.sql.postgres.buckets import instant, local, zone_of
from planner.frontend.sql.postgres.coercion import UNTYPED_TIME, as_time, common, exactly
from planner.frontend.sql.postgres.literals import DAY, SECOND, UNITS, Interval, exact
from planner.frontend.sql.postgres.numerics import Epoch, double, unscaled
from planner.frontend.sql.postgres.table import function, operator
from planner.frontend.sql.postgres.types import (
    INSTANT,
    INTERVAL,
    TIMES,
    TIMESTAMP,
    decimal,
)
from planner.frontend.sql.postgres.zones import ABBREVIATIONS

_OF_CLOCK = {"hour": "hour({0})", "minute": "minute({0})"}
_OF_SECONDS = {"second": 6, "millisecond": 3, "microsecond": 0}
_OF_CALENDAR = {name: f"{name}({{0}})" for name in ("year", "month", "day")}
_OF_DATE = {
    **_OF_CALENDAR,
    **{name: f"{name}({{0}})" for name in ("quarter", "week", "isodow", "isoyear")},
    "dow": "dayofweek({0})",
    "doy": "dayofyear({0})",
    "decade": "year({0}) // 10",
    "century": "(year({0}) + 99) // 100",
    "millennium": "(year({0}) + 999) // 1000",
}
_OF_ZONE = dict.fromkeys(("timezone", "timezone_hour", "timezone_minute"), "year({0}) * 0")
_FIELDS = {
    Kind.DATE: _OF_DATE,
    Kind.TIME: _OF_CLOCK,
    Kind.TIMESTAMP: _OF_DATE | _OF_CLOCK,
    Kind.INSTANT: _OF_DATE | _OF_CLOCK | _OF_ZONE,
    Kind.INTERVAL: {
        **_OF_CALENDAR,
        **_OF_CLOCK,
        "decade": "year({0}) // 10",
        "century": "year({0}) // 100",
        "millennium": "year({0}) // 1000",
    },
}

function(
    "now, transaction_timestamp, statement_timestamp, clock_timestamp",
    {"-> timestamptz": "now()"},
    "$()",
    remark="the time of the evaluation",
)
operator("CURRENT_TIMESTAMP", {"-> timestamptz": "now()"}, "CURRENT_TIMESTAMP")
operator("LOCALTIMESTAMP", {"-> timestamp": "now()"}, "LOCALTIMESTAMP")
operator("CURRENT_DATE", {"-> date": "CAST(now() AS DATE)"}, "CURRENT_DATE")
operator("LOCALTIME", {"-> time": "CAST(now() AS TIME)"}, "LOCALTIME")
function(
    "untyped",
    {"timestamptz": lambda call: Value(call[0].sql, INSTANT, note=UNTYPED_TIME)},
    "d >= $(now()), ts >= $(now())",
    "date_bin('7 min', ts, $(now())) AT TIME ZONE 'Japan', d - $(now())",
    repeatable=False,
    remark=(
        "our extension, for Grafana's macros: a time that takes its type from its place, "
        "as quoted text does"
    ),
)


def _at_zone(time: Value, zone: Value) -> Value:
    if time.kind is Kind.TIMESTAMP:
        return Value(instant(time.sql, zone_of(zone)), INSTANT)
    return Value(local(exactly(time, INSTANT).sql, zone_of(zone)), TIMESTAMP)


operator(
    "AT TIME ZONE",
    {"moment, zone; string, zone; moment, typed": lambda call: _at_zone(*call)},
    "tz AT TIME ZONE 'America/New_York', ts AT TIME ZONE 'America/New_York', "
    "d AT TIME ZONE 'Japan'",
    "tz AT TIME ZONE 'UTC+3', tz AT TIME ZONE '-05:30', tz AT TIME ZONE interval '-05:30'",
    "ts AT TIME ZONE 'UTC' AT TIME ZONE 'asia/tokyo', now() - tz AT TIME ZONE 'Etc/GMT+5'",
    "(ts - interval '5 hours') AT TIME ZONE 'America/New_York'",
    "tz AT TIME ZONE (CASE WHEN ok THEN 'Europe/Oslo' ELSE 'UTC' END)",
    "SELECT " + ", ".join(f"timestamptz '2024-07-01' AT TIME ZONE '{z}'" for z in ABBREVIATIONS),
    drawn=("{moment} AT TIME ZONE {zone}",),
    repeatable=False,
)
function(
    "timezone",
    {"zone, moment; typed, moment": lambda call: _at_zone(call[1], call[0])},
    "$('Europe/Berlin', tz), $('PST', ts)",
    drawn=("timezone({zone}, {moment})",),
    repeatable=False,
)


def _epoch(time: Value) -> Value:
    """In an interval a year is 365.25 days, and a month 30."""
    if isinstance(span := time.constant, Interval) and not span.months:
        return exact(Decimal(span.length).scaleb(-6))
    if time.kind is Kind.DATE:
        return Value(fill("CAST(epoch({0}) AS BIGINT)", time), decimal(12, 0))
    template = "epoch_us({0})" + f" + year({{0}}) * {DAY * 21 // 4}" * (time.kind is Kind.INTERVAL)
    seconds = unscaled(once(template, time), 6, 18)
    return Value(seconds.sql, seconds.type, note=Epoch(time))


def _extract(call: Call) -> Value:
    name, time = call.constant(0).lower(), call[1]
    name = UNITS.get(name, name)
    if name == "epoch":
        return _epoch(time)
    if name in _OF_SECONDS and time.kind is not Kind.DATE:
        return unscaled(fill("microsecond({0})", time), _OF_SECONDS[name], 8)
    if name not in _FIELDS[time.kind]:
        raise Refuse(f"the field {name:.40} is not listed for a {time.kind}")
    return Value(fill(_FIELDS[time.kind][name], time), decimal(10, 0))


def _date_part(call: Call) -> Value:
    time = as_time(call[1], TIMESTAMP) if call[1].kind is Kind.DATE else call[1]
    return double(_extract(call.on(call[0], time)))


_SIGNATURES = "field, moment; field, interval; field, time"
_ALL = [*_OF_DATE, *_OF_CLOCK, "second", "milliseconds", "microseconds", "epoch", "timezone"]
operator(
    "EXTRACT",
    {_SIGNATURES: _extract},
    ", ".join(f"extract({name} FROM ts3::timestamptz)::text" for name in _ALL),
    ", ".join(f"extract({name} FROM age(ts3))" for name in [*_FIELDS[Kind.INTERVAL], "epoch"]),
    "extract(hour FROM ts) / 5, extract(epoch FROM d)::text, extract(epoch FROM ts3::time)",
    "floor(extract(epoch FROM ts3) / 420) * 420, floor(extract(epoch FROM ts3) / 0.2) * 0.2",
    drawn=("floor(extract(epoch FROM {moment}) / {k1}00) * {k1}00",),
)
function(
    "date_part",
    {_SIGNATURES: _date_part},
    "$('hour', d), $('second', ts3), $('epoch', now() - ts3), $('dow', tz) / 2",
    "floor($('epoch', ts3) / 60) * 60",
)


def from_epoch(call: Call) -> Value:
    """PostgreSQL first moves the seconds to its own epoch, which decides how they round."""
    seconds = call[0]
    if isinstance(seconds.note, Epoch) and seconds.note.time.kind in TIMES:
        return Value(seconds.note.time.sql, INSTANT)
    if isinstance(count := seconds.constant, float) and count % 1 == 0 and abs(count) < 1e10:
        return known(datetime(1970, 1, 1) + timedelta(seconds=count), INSTANT)
    since = f"CAST(({{0}} - 946684800) * {SECOND} AS BIGINT)"
    return call.gives(INSTANT, f"epoch_ms(946684800000) + to_microseconds({since})")


def _age(call: Call) -> Value:
    times = [Value("CAST(now() AS DATE)", DATE), *call][-2:]
    type_ = common(times)
    ends = (exactly(time, INSTANT if type_ == DATE else type_) for time in times)
    return Value(fill("age({0}, {1})", *ends), INTERVAL)


function(
    "age",
    {"moment, moment?; moment, string": _age},
    "$(ts)::text, $(now(), tz)::text, $(d, timestamp '2023-01-31 05:00')::text",
)
function(
    "make_date", {"int, int, int -> date": "make_date({*})"}, "$(2024, id, 28)", repeatable=False
)
for _name, _type in {"make_timestamp": "timestamp", "make_timestamptz": "timestamptz"}.items():
    function(
        _name,
        {f"int, int, int, int, int, double -> {_type}": "make_timestamp({*})"},
        "$(2024, id, 28, 23, 59, 1.5)",
        repeatable=False,
    )
function(
    "make_time", {"int, int, double -> time": "make_time({*})"}, "$(id, 5, 1.5)", repeatable=False
)
function("isfinite", {"moment -> boolean": "isfinite({0})"}, "$(ts), $(d)")
