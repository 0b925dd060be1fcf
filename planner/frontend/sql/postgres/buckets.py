"""Times rounded down: `date_trunc`, `date_bin`, TimescaleDB's `time_bucket`, and epoch
arithmetic."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, DOUBLE, Kind
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, literal, once
from planner.frontend.sql.postgres.coercion import as_time, common, exactly
from planner.frontend.sql.postgres.intervals import DAYS, MICROSECONDS, MONTHS, of_parts
from planner.frontend.sql.postgres.literals import DAY, LENGTHS, UNITS, Interval, fixed_length
from planner.frontend.sql.postgres.numerics import Epoch, Ratio
from planner.frontend.sql.postgres.table import function, rule
from planner.frontend.sql.postgres.types import (
    INSTANT,
    INTERVAL,
    TIMESTAMP,
    decimal,
    is_float,
    plain,
    wrong_type,
)
from planner.frontend.sql.postgres.zones import read_zone

_EPOCH, _MONDAY = datetime(1970, 1, 1), datetime(2000, 1, 3)
_YEARS = {"decade": (10, 0), "century": (100, 1), "millennium": (1000, 1)}
"""The length of each, and the year in which the first starts."""
_IN_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120, "century": 1200}


@dataclass(frozen=True, slots=True)
class BucketCount:
    """Notes `floor(extract(epoch FROM time) / seconds)`."""

    time: Value
    seconds: Decimal


def counted(ratio: Value) -> BucketCount | None:
    if not isinstance(note := ratio.note, Ratio) or not isinstance(note.dividend.note, Epoch):
        return None
    time, seconds = note.dividend.note.time, note.divisor.constant
    if time.kind not in (Kind.TIMESTAMP, Kind.INSTANT) or not isinstance(seconds, Decimal | float):
        return None
    is_exact = seconds * 1000 % 1 == 0 if isinstance(seconds, Decimal) else seconds % 1 == 0
    return BucketCount(time, Decimal(seconds)) if is_exact and 0 < seconds < 1e9 else None


def counted_back(count: Value, seconds: Value) -> Value | None:
    """The count times its seconds is the start of a bucket. Grafana's macros group this way."""
    note = count.note
    if not isinstance(note, BucketCount) or note.seconds != seconds.constant:
        return None
    start = Value(binned(note.time.sql, int(note.seconds * 10**6), _EPOCH), note.time.type)
    type_ = DOUBLE if is_float(count.type) else decimal(18, seconds.type.scale)
    template = "CAST(epoch_ms({0}) AS DECIMAL(38, 0)) * 0.001" if type_.scale else "epoch({0})"
    if type_.kind is Kind.DECIMAL and not type_.scale:
        template = "CAST(epoch({0}) AS BIGINT)"
    return Value(fill(template, start), type_, note=Epoch(start))


def binned(sql: str, width: int, origin: datetime) -> str:
    """`width` is in microseconds."""
    phase = (origin - _EPOCH) // timedelta(microseconds=1) % width
    start = literal(_EPOCH + timedelta(microseconds=phase))
    return f"time_bucket({fixed_length(width)}, {sql}, {start})"


def zone_of(zone: Value) -> int | str:
    """Microseconds east of Greenwich, or SQL for a zone's name."""
    if isinstance(zone.constant, Interval) and not zone.constant.months and not zone.constant.days:
        return zone.constant.microseconds
    if zone.kind not in (Kind.TEXT, Kind.LITERAL, Kind.UNKNOWN):
        raise wrong_type(zone)
    if not isinstance(zone.constant, str) or zone.variable:
        cause = f"{LIMIT}a zone that is not written out must be UTC, or a name such as Europe/Oslo"
        return once(failing("NOT (contains({0}, '/') OR upper({0}) = 'UTC')", cause, "{0}"), zone)
    found = read_zone(zone.constant)
    return found * 10**6 if isinstance(found, int) else literal(found.key)


def local(sql: str, zone: int | str) -> str:
    """What the zone's clocks show at an instant."""
    if isinstance(zone, int):
        return fill("{0} + {1}", sql, fixed_length(zone)) if zone else sql
    return fill("timezone({1}, {0:TIMESTAMPTZ})", sql, zone)


def instant(sql: str, zone: int | str) -> str:
    """Where the clocks skip or repeat the time, both engines take the later instant."""
    if isinstance(zone, int):
        return fill("{0} - {1}", sql, fixed_length(zone)) if zone else sql
    return fill("CAST(timezone({1}, {0}) AS TIMESTAMP)", sql, zone)


def _unit(call: Call) -> str:
    if (unit := UNITS.get(call.constant(0).lower())) is None:
        raise Refuse(f"{call.constant(0)!r:.40} is no unit")
    return unit


def _truncated(sql: str, unit: str) -> str:
    if unit in LENGTHS:
        return binned(sql, LENGTHS[unit], _MONDAY)
    if unit not in _YEARS:
        return f"date_trunc('{unit}', {sql})"
    length, first = _YEARS[unit]
    year = f"(year({sql}) - {first}) // {length} * {length} + {first}"
    return f"CAST(make_date({year}, 1, 1) AS TIMESTAMP)"


def _in_zone(call: Call) -> Value:
    """A unit of less than a day keeps the time's own offset."""
    unit, zone = _unit(call), zone_of(call[2])
    name = zone if isinstance(zone, int) else "{1}"
    clock = local("{0}", name)
    if LENGTHS.get(unit, DAY) >= DAY or isinstance(zone, int):
        template = instant(_truncated(clock, unit), name)
    else:
        template = f"{{0}} - ({clock} - {_truncated(clock, unit)})"
    return Value(once(template, call[1], str(zone)), INSTANT)


def _of_interval(call: Call) -> Value:
    unit = _unit(call)
    if unit in _IN_MONTHS:
        parts = f"{MONTHS} // {_IN_MONTHS[unit]} * {_IN_MONTHS[unit]}", "0", "0"
    elif unit in LENGTHS and unit != "week":
        length = LENGTHS[unit]
        parts = MONTHS, DAYS, "0" if unit == "day" else f"{MICROSECONDS} // {length} * {length}"
    else:
        raise Refuse(f"it is not listed for the {unit} of an interval")
    return Value(once(of_parts(*parts), call[1]), INTERVAL)


function(
    "date_trunc",
    {
        "unit, timestamp": lambda call: Value(
            _truncated(call[1].sql, _unit(call)), plain(call[1].type)
        ),
        "unit, timestamptz, zone; unit, timestamptz, text": _in_zone,
        "unit, interval": _of_interval,
    },
    "$('second', ts3), $('min', ts), $('HOUR', tz), $('day', ts), $('week', ts), $('month', d)",
    "$('quarter', ts), $('year', tz), $('decade', ts), $('century', ts), $('millennium', ts)",
    "$('day', tz, 'America/New_York'), $('hour', tz, 'Asia/Kolkata'), $('week', ts, 'UTC+3')",
    "$('hour', tz, 'America/New_York'), $('hour', now() - ts3), $('year', age(ts))::text",
)


def _width(stride: Value) -> Interval:
    if not isinstance(stride.constant, Interval):
        raise Refuse("its width must be written out")
    months, length = stride.constant.months, stride.constant.length
    if min(months, length) < 0 or bool(months) == bool(length):
        raise Refuse("its width must be more than zero, and either months or a fixed length")
    return stride.constant


def _from_origin(sql: str, width: int, origin: Value) -> str:
    if isinstance(origin.constant, datetime):
        return binned(sql, width, origin.constant)
    past = f"((epoch_us({{0}}) - epoch_us({{1}})) % {width} + {width}) % {width}"
    return once(f"{{0}} - to_microseconds({past})", sql, origin)


@rule(
    "date_bin",
    "stride, moment, moment; stride, moment, string",
    "$('7 minutes', tz, '2024-01-01 00:02:30+02'), $(interval '5 hours', ts, date '2025-01-01')",
    "$('1 week', d, timestamp '2001-01-01'), $('90 seconds', ts3, now())",
)
def _date_bin(call: Call) -> Value:
    if (width := _width(call[0])).months:
        raise Refuse("its width cannot have months or years")
    type_ = common([call[1], call[2]])
    type_ = INSTANT if type_ == DATE else type_
    time, origin = exactly(call[1], type_), exactly(call[2], type_)
    return Value(_from_origin(time.sql, width.length, origin), type_)


def _of_integers(call: Call) -> Value:
    offset = call[2] if len(call) > 2 else "0"
    sql = once("{1} - (({1} - {2}) % {0} + {0}) % {0}", call[0], call[1], offset)
    return Value(sql, common(call.arguments))


def _options(call: Call) -> dict[str, Value]:
    """By name, what follows the time. Quoted text there is a zone, if the time can have one."""
    found = {}
    for value in call.arguments[2:]:
        is_zone = value.kind in (Kind.LITERAL, Kind.TEXT) and "timezone" not in found
        by_type = "offset" if value.kind is Kind.INTERVAL else "timezone" if is_zone else "origin"
        found[value.keyword.lower() or by_type] = value
    fits = "timezone" in found or len(found) < 2
    if "timezone" in found and call[1].kind is not Kind.INSTANT:
        raise Refuse("only a timestamptz takes a zone; give an origin or an offset its type")
    if not fits or len(found) != len(call) - 2 or found.keys() - {"timezone", "origin", "offset"}:
        raise Refuse("after the time it takes an origin, an offset, or a zone and then both")
    return found


def _time_bucket(call: Call) -> Value:
    """It counts from Monday 3 January 2000, or months from 1 January 2000."""
    width, options, is_date = _width(call[0]), _options(call), call[1].kind is Kind.DATE
    if is_date and width.length % DAY:
        raise Refuse("the buckets of a date must be whole days")
    type_ = TIMESTAMP if is_date else plain(call[1].type)
    zone = zone_of(options["timezone"]) if "timezone" in options else 0
    sql, origin = local(as_time(call[1], type_).sql, zone), _MONDAY
    if "origin" in options:
        at = exactly(options["origin"], type_).constant
        if not isinstance(at, datetime) or zone:
            raise Refuse("its origin must be written out, and is not listed beside a zone")
        origin = at
    offset = exactly(options["offset"], INTERVAL).constant if "offset" in options else Interval()
    if not isinstance(offset, Interval) or offset.months:
        raise Refuse("its offset must be written out, and have no months")
    if not width.months:
        sql = binned(sql, width.length, origin + timedelta(microseconds=offset.length))
    elif offset.length:
        raise Refuse("an offset is not listed for months")
    elif width.months in (1, 3, 12) and origin.month == 1:
        sql = _truncated(sql, {1: "month", 3: "quarter", 12: "year"}[width.months])
    else:
        first = literal(datetime.combine(date(origin.year, origin.month, 1), _EPOCH.time()))
        sql = f"time_bucket(to_months({width.months}), {sql}, {first})"
    return Value(f"CAST({sql} AS DATE)", DATE) if is_date else Value(instant(sql, zone), type_)


function(
    "time_bucket",
    {"k, integral, integral?": _of_integers, "stride, moment, any?, any?, any?": _time_bucket},
    ("$('7 minutes', ts)", "date_bin('7 minutes', ts, '2000-01-03')"),
    ("$('2 weeks', d)", "date_bin('2 weeks', d, timestamp '2000-01-03')::date"),
    ("$('5 hours', tz, timestamptz '2024-01-01')", "date_bin('5 hours', tz, '2024-01-01')"),
    ("$('1 day', ts, interval '2 hours')", "date_bin('1 day', ts, '2000-01-03 02:00')"),
    ("$('1 day', tz, 'Europe/Berlin')", "date_trunc('day', tz, 'Europe/Berlin')"),
    ("$('3 months', ts)", "date_trunc('quarter', ts)"),
    (
        "$('6 months', ts)",
        "date_trunc('year', ts) + (extract(month FROM ts) > 6)::int * interval '6 months'",
    ),
    ("$(5, delta)", "floor(delta / 5.0) * 5"),
    repeatable=False,
    remark="TimescaleDB's, proved against PostgreSQL's own functions with its documented origins",
)
