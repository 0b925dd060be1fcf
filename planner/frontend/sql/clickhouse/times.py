"""Times: their units and zones, now, and counts since the epoch."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, Finite, Kind, Type
from planner.frontend.sql.binding.values import (
    LIMIT,
    WHOLE_NOW,
    Refuse,
    Value,
    fill,
    known,
)
from planner.frontend.sql.clickhouse.coercion import as_float, widened, wrong_type
from planner.frontend.sql.clickhouse.table import function, operator, rule
from planner.frontend.sql.clickhouse.types import (
    ANY_TIME,
    DATETIME,
    FOREIGN_TIME,
    INT64,
    UINT32,
    datetime64,
    integer,
    read_type,
)
from planner.frontend.sql.clickhouse.zones import in_range, local, read_time
from planner.ir.time import DAY, HOUR, MINUTE, SECOND

LENGTHS = {
    "millisecond": 1,
    "second": SECOND,
    "minute": MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
SHORT_UNITS = {
    "millisecond": "ms",
    "second": "s ss",
    "minute": "mi n",
    "hour": "h hh",
    "day": "d dd",
    "week": "wk ww",
    "month": "mm m",
    "quarter": "q qq",
    "year": "yy yyyy",
}
_UNITS = {
    word: unit for unit, more in SHORT_UNITS.items() for word in (unit, f"{unit}s", *more.split())
}


@dataclass(frozen=True, slots=True)
class Counted:
    """Notes that a number counts the time since the epoch up to a fixed time. Grafana's macros go
    to such a count and back, and the planner must see the time."""

    time: str
    per_second: int


def unit_named(word: str) -> str:
    if word.lower() not in _UNITS:
        raise Refuse(f"the unit {word!r:.40} is not listed")
    return _UNITS[word.lower()]


def constant_time(time: datetime, type_: Type) -> Value:
    unit = 10 ** max(0, 6 - type_.scale)
    if not type_.name and not 1970 <= time.year < 2106:
        raise Refuse("a DateTime lies in the years 1970 to 2105")
    return known(time.replace(microsecond=time.microsecond // unit * unit), type_)


def zone_of(call: Call, place: int = 0) -> str:
    """The zone that a call names last, or else its time's own."""
    named = call[-1].constant if len(call) > place + 1 and call[-1].kind is Kind.TEXT else None
    return str(named or call[place].type.zone)


def on_clocks(time: Value, zone: str) -> str:
    return time.sql if time.kind is Kind.DATE else local(time.sql, zone)


def seconds(time: Value) -> Value:
    """Whole seconds since the epoch."""
    if isinstance(time.constant, datetime):
        count = int((time.constant - datetime(1970, 1, 1)).total_seconds() // 1)
        return known(count, replace(UINT32, bounds=(count, count)))
    note = Counted(time.sql, 1) if time.fixed and not time.type.scale else None
    sql = fill("CAST(floor(epoch({0})) AS BIGINT)", time)
    return Value(sql, UINT32.or_null(time.type.nullable), fixed=time.fixed, note=note)


def from_count(count: Value, per_second: int) -> str:
    """The time that a whole number counts."""
    if isinstance(count.note, Counted) and count.note.per_second == per_second:
        return count.note.time
    if per_second > 1000:
        return fill(
            "make_timestamp({0:BIGINT}"
            + f" // {per_second // 10**6})" * (per_second > 10**6)
            + ")" * (per_second == 10**6),
            count,
        )
    factor = 1000 // per_second
    if type(count.constant) is int:
        return f"epoch_ms({count.constant * factor})"
    return fill("epoch_ms({0:BIGINT}" + f" * {factor}" * (factor > 1) + ")", count)


def beside_number(time: Value, number: Value) -> tuple[Value, Value]:
    """A number that is compared with a time counts seconds."""
    is_count = isinstance(number.note, Counted) and number.note.per_second == 1
    if is_count or (type(number.constant) is int and 0 <= number.constant < 2**32):
        return time, Value(from_count(number, 1), DATETIME, fixed=True)
    if not time.type.scale:
        return seconds(time), number
    return Value(fill("epoch({0})", time), read_type("Float64")), as_float(number) or number


def is_recent(time: Value) -> bool:
    """Whether it is a fixed time that lies far from both ends of its type's range."""
    if isinstance(time.constant, date):
        return 2001 <= time.constant.year < 2075
    return time.fixed and "now()" in time.sql and LIMIT not in time.sql and "&" not in time.sql


def narrowed(time: Value) -> Value:
    """A time that is about to be a DateTime or a Date."""
    is_wide = time.type.name not in ("", FOREIGN_TIME.name) and not is_recent(time)
    return replace(time, sql=in_range(time.sql)) if is_wide else time


function(
    "now, current_timestamp",
    {"zone?": lambda call: Value(WHOLE_NOW, replace(DATETIME, zone=call.constant(0, "")))},
    "toHour($('Asia/Tokyo'))",
)
function(
    "now64",
    {
        "scale?, zone?": lambda call: Value(
            "now()", datetime64(call.constant(0, 3), call.constant(1, ""))
        )
    },
    "$(), $(6)",
)
function("today, curdate", {"-> Date": "CAST(now() AS DATE)"}, "$()")
function("yesterday", {"-> Date": "CAST(now() AS DATE) - 1"}, "$()")
operator("CURRENT_DATE", {"-> Date": "CAST(now() AS DATE)"}, "CURRENT_DATE")


@rule("toTimeZone, toTimezone", "time, zone", "toString($(ts, 'Asia/Tokyo'))")
def _in_zone(call: Call) -> Value:
    return replace(call[0], type=replace(call[0].type, zone=call.constant(1)))


function(
    "timeZoneOffset, timezoneOffset",
    {
        "time": lambda call: Value(
            fill(
                "CAST(epoch({0} - {1}) AS INTEGER)", local(call[0].sql, call[0].type.zone), call[0]
            ),
            integer(32),
        )
    },
    "$(tz)",
)


@rule(
    "toUnixTimestamp",
    "day, zone?; word, zone?",
    "$(ts3), $(d), $('2024-01-01 12:00:00', 'Asia/Tokyo')",
)
def _unix_timestamp(call: Call) -> Value:
    time, type_ = call[0], replace(DATETIME, zone=zone_of(call))
    if time.kind is Kind.DATE and len(call) > 1:
        raise wrong_type(*call)
    if time.kind is Kind.TEXT:
        time = constant_time(read_time(call.constant(0), type_.zone), type_)
    return seconds(widened(narrowed(time), type_) if time.kind is Kind.DATE else narrowed(time))


def _unix_fraction(per_second: int, call: Call) -> Value:
    if not call[0].type.name and call[0].type is not ANY_TIME:
        raise wrong_type(call[0])
    sql = {
        10**3: "epoch_ms(date_trunc('millisecond', {0}))",
        10**6: "epoch_us({0})",
        10**9: "epoch_ns({0})",
    }

    finite = Finite.NOT_ALWAYS if per_second > 1000 else Finite.ALWAYS
    return call.gives(replace(INT64, bounds=(0, per_second << 33), finite=finite), sql[per_second])


def _from_fraction(scale: int, call: Call) -> Value:
    return Value(from_count(call[0], 10**scale), datetime64(scale, call.constant(1, "")))


for _name, _scale in (("Milli", 3), ("Micro", 6), ("Nano", 9)):
    function(f"toUnixTimestamp64{_name}", {"time": partial(_unix_fraction, 10**_scale)}, "$(ts3)")
    function(
        f"fromUnixTimestamp64{_name}",
        {"int, zone?": partial(_from_fraction, _scale)},
        f"$(epoch * {10**_scale})",
        drawn=(f"fromUnixTimestamp64{_name}(epoch * {10**_scale}, {{zone}})",),
        repeatable=False,
    )
function(
    "makeDate",
    {
        "int, int, int": lambda call: call.gives(
            DATE,
            "coalesce(TRY_CAST(CASE WHEN {0} BETWEEN 1970 AND 2148 THEN concat({0}, '-', "
            "{1}, '-', {2}) END AS DATE), CASE WHEN {0} + {1} + {2} IS NOT NULL "
            "THEN CAST('1970-01-01' AS DATE) END)",
        )
    },
    "$(2024, level, 15)",
    drawn=("makeDate(toYear({day}), {n}, {k})",),
    repeatable=False,
)
