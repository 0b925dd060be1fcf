"""Times: now, intervals and sums, parts, and differences."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Rule
from planner.frontend.sql.binding.types import DATE, Finite, Kind, Type
from planner.frontend.sql.binding.values import (
    BARE_WORD,
    LIMIT,
    Refuse,
    Value,
    fill,
    known,
    literal,
    once,
)
from planner.frontend.sql.clickhouse.coercion import as_float, whole, widened, wrong_type
from planner.frontend.sql.clickhouse.table import function, operator, operator_rule, rule
from planner.frontend.sql.clickhouse.types import (
    ANY_TIME,
    DATETIME,
    FOREIGN_TIME,
    INT64,
    UINT32,
    bounds_of,
    datetime64,
    decimal,
    integer,
    read_type,
)
from planner.frontend.sql.clickhouse.zones import in_range, instant, local, offsets, read_time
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
_SHORT = {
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
_UNITS = {word: unit for unit, more in _SHORT.items() for word in (unit, f"{unit}s", *more.split())}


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


def is_recent(time: Value) -> bool:
    """Whether it is a fixed time that lies far from both ends of its type's range."""
    if isinstance(time.constant, date):
        return 2001 <= time.constant.year < 2075
    return time.fixed and "now()" in time.sql and LIMIT not in time.sql and "&" not in time.sql


def narrowed(time: Value) -> Value:
    """A time that is about to be a DateTime or a Date."""
    is_wide = time.type.name not in ("", FOREIGN_TIME.name) and not is_recent(time)
    return replace(time, sql=in_range(time.sql)) if is_wide else time


def _kept_in_range(sql: str, type_: Type, *, wraps: bool) -> str:
    if type_.name:
        return in_range(sql, "1900-01-01", "2299")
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


for _unit in _SHORT:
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

function(
    "now, current_timestamp",
    {"zone?": lambda call: Value("now()", replace(DATETIME, zone=call.constant(0, "")))},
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


def _part(result: str, template: str, call: Call) -> Value:
    return Value(once(template, on_clocks(call[0], zone_of(call))), read_type(result))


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
