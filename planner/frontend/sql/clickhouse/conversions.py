"""Conversions that a query asks for. A fraction is dropped, and an integer wraps around."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, DATE, Finite, Kind, Type, held
from planner.frontend.sql.binding.values import (
    LIMIT,
    Refuse,
    Value,
    failing,
    fill,
    known,
    literal,
    once,
)
from planner.frontend.sql.clickhouse.arithmetic import from_units, units
from planner.frontend.sql.clickhouse.coercion import (
    as_float,
    as_number,
    or_default,
    ordinal,
    widened,
    wrapped,
    wrong_type,
)
from planner.frontend.sql.clickhouse.formats import as_text
from planner.frontend.sql.clickhouse.table import function, operator_rule
from planner.frontend.sql.clickhouse.times import (
    Counted,
    constant_time,
    from_count,
    is_recent,
    narrowed,
    seconds,
)
from planner.frontend.sql.clickhouse.types import (
    DATE32,
    DATETIME,
    IPV4,
    NUMBERS,
    TIMES,
    UINT32,
    bounds_of,
    datetime64,
    decimal,
    integer,
    read_type,
    type_name,
)
from planner.frontend.sql.clickhouse.zones import in_range, instant, local, offsets, read_time

_EPOCH_DAY = "CAST('1970-01-01' AS DATE)"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4_PATTERN = rf"{_OCTET}(\.{_OCTET}){{3}}"
_UNUSUAL = {
    **dict.fromkeys(TIMES, f"{LIMIT}a time in text that is not as in 2024-01-31 12:00:00"),
    Kind.DECIMAL: f"{LIMIT}a decimal in text that is not as in -12.50",
}
_PATTERNS = {
    Kind.FLOAT: r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|(?i:inf|infinity|nan))",
    Kind.DECIMAL: r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)",
    Kind.DATE: r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2})?",
    Kind.TIMESTAMP: r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?)?",
    Kind.UUID: "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    Kind.OTHER: IPV4_PATTERN,
}


def _plain_number(value: Value) -> Value:
    """The number that a value is stored as."""
    if value.kind is Kind.ENUM or value.type.or_null(False) == IPV4:
        return ordinal(value)
    if value.kind is Kind.DATE:
        return Value(
            fill(f"{{0}} - {_EPOCH_DAY}", value),
            integer(32) if value.type.name else integer(16, signed=False),
        )
    if value.kind is Kind.TIMESTAMP and value.type.scale:
        return from_units(fill("epoch_us({0})", value), decimal(18, 6))
    if value.kind is Kind.TIMESTAMP:
        return seconds(value)
    if number := as_number(value):
        return number
    raise wrong_type(value)


def _to_integer(value: Value, to: Type) -> Value:
    if value.kind is Kind.TIMESTAMP and value.type.name and to.bits < 64:
        if to.bits < 32:
            raise Refuse("its seconds do not fit")
        value = replace(value, sql=in_range(value.sql, end="2038" if to.signed else "2106"))
    number = seconds(value) if value.kind is Kind.TIMESTAMP else _plain_number(value)
    if (
        number.kind is Kind.INT
        and to.limits[0] <= bounds_of(number.type)[0]
        and bounds_of(number.type)[1] <= to.limits[1]
    ):
        return replace(
            number, type=replace(to, bounds=bounds_of(number.type), finite=number.type.finite)
        )
    if number.kind is Kind.INT:
        return replace(
            wrapped(
                fill("{0:HUGEINT}", number),
                replace(to, finite=number.type.finite if to.bits == 64 else Finite.ALWAYS),
                bounds_of(number.type),
            ),
            note=number.note if to.bits > 31 else None,
        )
    # Of a float that does not fit, ClickHouse gives whatever the processor does.
    sql = fill("CAST(CAST(trunc({0}) AS BIGINT) AS HUGEINT)", number)
    if number.kind is Kind.DECIMAL:
        return Value(f"CAST({sql} AS {held(to)})", to)
    return replace(wrapped(sql, to, (-(2**63), 2**63 - 1)), note=number.note)


def _to_decimal(value: Value, to: Type) -> Value:
    """ClickHouse fails where the digits overflow the integer that holds them."""
    bits = 32 if to.precision <= 9 else 64 if to.precision <= 18 else 128
    found = _with_scale(value, to)
    if bits == 128 or (
        value.kind is Kind.DECIMAL
        and value.type.precision - value.type.scale <= to.precision - to.scale
    ):
        return found
    most = literal(Decimal(2 ** (bits - 1)).scaleb(-to.scale))
    return Value(once(failing(f"abs({{0}}) >= {most}", "a decimal overflows", "{0}"), found), to)


def _with_scale(value: Value, to: Type) -> Value:
    number = _plain_number(value)
    if number.kind is Kind.FLOAT:
        scale = f"CAST({10**to.scale} AS {held(number.type)})"
        return from_units(fill(f"CAST(trunc({{0}} * {scale}) AS HUGEINT)", number), to)
    if number.type.scale <= to.scale:
        return Value(f"CAST({number.sql} AS DECIMAL(38, {to.scale}))", to)
    cut = 10 ** (number.type.scale - to.scale)
    return from_units(fill(f"{{0}} // {cut}", units(number, number.type.scale)), to)


def _cut(sql: str, scale: int) -> str:
    """A time without the digits past a scale."""
    if scale >= 6:
        return sql
    if scale in (0, 3):
        return fill(f"date_trunc('{'milli' * bool(scale)}second', {{0}})", sql)
    return fill(
        f"make_timestamp(epoch_us({{0}}) // {10 ** (6 - scale)} * {10 ** (6 - scale)})", sql
    )


def _to_time(value: Value, to: Type) -> Value:
    to = replace(to, zone=to.zone or value.type.zone)
    value = value if to.name else narrowed(value) if value.kind in TIMES else value
    if value.kind is Kind.DATE:
        return widened(value, to)
    if value.kind is Kind.TIMESTAMP:
        is_now = value.fixed and value.sql.lstrip("(").startswith("now()")
        return Value(
            value.sql if value.type.scale <= to.scale or is_now else _cut(value.sql, to.scale), to
        )
    if (number := as_number(value)) is None or (value.kind is Kind.DECIMAL and not to.name):
        raise wrong_type(value)
    if isinstance(number.constant, int) and 0 <= number.constant < 2**32:
        return known(datetime(1970, 1, 1) + timedelta(seconds=number.constant), to)
    if isinstance(number.note, Counted) and number.note.per_second == 1:
        return Value(number.note.time, to)
    if to.name and number.kind is not Kind.INT:
        ticks = units(_with_scale(number, decimal(18, min(to.scale, 6))), 6)
        return Value(fill("make_timestamp({0:BIGINT})", ticks), to)
    low, high = bounds_of(number.type) if number.kind is Kind.INT else (-1, 2**32)
    if number.kind is not Kind.INT:
        number = Value(fill("trunc({0})", number), number.type)
    if not to.name and (low < 0 or high >= 2**32):
        number = Value(
            once(
                f"CASE WHEN {{0}} < 0 THEN 0 WHEN {{0}} > {2**32 - 1} THEN {2**32 - 1} "
                f"ELSE {{0}} END",
                number,
            ),
            UINT32,
        )
    return Value(from_count(number, 1), to)


def _to_date(value: Value, to: Type, zone: str = "") -> Value:
    value = narrowed(value) if value.kind in TIMES and not to.name else value
    if value.kind is Kind.DATE:
        return replace(value, type=to)
    if value.kind is Kind.TIMESTAMP:
        zone = zone or value.type.zone
        day = fill("CAST({0} AS DATE)", local(value.sql, zone))
        is_safe = to.name or is_recent(value) or min(offsets(zone)) >= 0
        return Value(
            day
            if is_safe
            else once(f"CASE WHEN {{0}} < {_EPOCH_DAY} THEN {_EPOCH_DAY} ELSE {{0}} END", day),
            to,
        )
    if value.kind is not Kind.INT or to.name:
        raise wrong_type(value)
    # A small number counts days, and any other seconds.
    day = _to_date(_to_time(Value("{0}", value.type), DATETIME), to, zone).sql
    sql = (
        f"CASE WHEN {{0}} < 0 THEN {_EPOCH_DAY} WHEN {{0}} < 65536 "
        f"THEN {_EPOCH_DAY} + CAST({{0}} AS INTEGER) ELSE {day} END"
    )
    return Value(once(sql, value, depth=1), to)


def parsed(text: Value, to: Type) -> str:
    """Text as a value, or NULL where it is none."""
    if to.kind is Kind.INT:
        pattern = "[+-]?[0-9]+" if to.signed else "[+]?[0-9]+"
    elif to.kind in _PATTERNS and (to.kind is not Kind.OTHER or to == IPV4):
        pattern = _PATTERNS[to.kind]
    else:
        raise Refuse(f"reading text as {type_name(to)} is not listed")
    given = once("CASE WHEN regexp_full_match({0}, {1}) THEN {0} END", text, literal(pattern))
    if to.kind is Kind.DECIMAL:
        given = fill(
            "regexp_replace({0}, {1}, '\\1')", given, literal(rf"(\.[0-9]{{{to.scale}}})[0-9]*")
        )
    sql = f"TRY_CAST({given} AS {held(to)})"
    sql = in_range(sql, *["1900-01-01", "2299"] * bool(to.name)) if to.kind in TIMES else sql
    return instant(_cut(sql, to.scale), to.zone) if to.kind is Kind.TIMESTAMP else sql


def _from_text(text: Value, to: Type) -> Value:
    if (
        isinstance(text.constant, str)
        and not text.variable
        and to.kind in (Kind.DATE, Kind.TIMESTAMP)
    ):
        if to.kind is Kind.TIMESTAMP:
            return constant_time(read_time(text.constant, to.zone), to)
        midnight = read_time(text.constant[:10], "")
        constant_time(midnight, datetime64(0) if to.name else DATETIME)  # It must be in range.
        return known(midnight.date(), to)
    to = replace(to, finite=Finite.NOT_ALWAYS) if to.kind is Kind.FLOAT else to
    if text.variable:
        return Value(f"CAST({text.sql} AS {held(to)})", to)
    if to.nullable and to.kind in _UNUSUAL:
        return _or_else(to.or_null(False), Call("", (text,), str), zero=False)
    if to.nullable:
        return Value(parsed(text, to.or_null(False)), to)
    pattern = _PATTERNS.get(to.kind, "[+-]?[0-9]+")
    if isinstance(text.constant, str) and not re.fullmatch(pattern, text.constant):
        raise Refuse(f"{text.sql:.60} is no {type_name(to)}")
    wide = integer(128, signed=to.signed) if to.kind is Kind.INT else to
    cause = f"text that is no {type_name(to)}"
    cause = _UNUSUAL.get(to.kind, cause)
    sql = once(failing("{0} IS NOT NULL AND {1} IS NULL", cause, "{1}"), text, parsed(text, wide))
    return (
        wrapped(fill("{0:HUGEINT}", sql), to, (-(2**64) * to.signed, 2**64))
        if to.kind is Kind.INT
        else Value(sql, to)
    )


def converted(value: Value, to: Type) -> Value:
    if value.kind is Kind.UNKNOWN:
        is_time = to.kind in (Kind.TIMESTAMP, Kind.DATE)
        return (
            converted(replace(value, type=DATETIME), to)
            if is_time
            else Value(f"CAST({value.sql} AS {held(to)})", to)
        )
    if to.kind is Kind.TEXT and not to.precision:
        return replace(as_text(value), type=to)
    if value.kind is Kind.TEXT:
        # Text that is Nullable gives NULL for what it cannot read.
        return _from_text(value, to.or_null() if value.type.nullable else to)
    match to.kind:
        case _ if value.type.or_null(to.nullable) == to:
            return replace(value, type=value.type.or_null(to.nullable))
        case Kind.INT:
            return _to_integer(value, to)
        case Kind.FLOAT:
            number = as_float(_plain_number(value)) or value
            sql = number.sql if to.bits == 64 else fill("{0:REAL}", number)
            return Value(
                sql,
                replace(to, finite=number.type.finite),
                number.constant if to.bits == 64 else None,
                note=number.note,
            )
        case Kind.DECIMAL if value.kind in NUMBERS or value.type.scale:
            return _to_decimal(value, to)
        case Kind.BOOL if as_number(value):
            return Value(fill("{0} <> 0", as_number(value) or value), to)
        case Kind.TIMESTAMP:
            return _to_time(value, to)
        case Kind.DATE:
            return _to_date(value, to)
        case _:
            raise Refuse(f"from {type_name(value.type)} to {type_name(to)} is not listed")


@operator_rule(
    "CAST",
    "any, type",
    "CAST(latency AS Int32), CAST(latency / 7 AS Decimal(10, 2)), delta::UInt8, CAST(ts, 'Date')",
    "0.29::Decimal(9, 2), CAST(0.29 AS Decimal(9, 2)), CAST(-0.29, 'Decimal(9, 2)'), "
    "toDecimal32(0.29, 2), -3::Int8, 0.1::Float32, 7::String",
    "CAST(user_id AS Nullable(String)), CAST(note AS Nullable(Int32)), "
    "CAST(severity AS Int8), DATE '2024-01-31'",
    strict=False,
)
def _cast(call: Call) -> Value:
    value, to = call[0], read_type(call.constant(1))
    if value.kind is Kind.NULL and to.nullable:
        return Value(f"CAST(NULL AS {held(to)})", to)
    if value.type.nullable and not to.nullable:
        value = Value(
            once(failing("{0} IS NULL", "NULL, for a type that is not Nullable", "{0}"), value),
            value.type.or_null(False),
        )
    found = converted(value, to)
    return replace(found, type=found.type.or_null(to.nullable))


def _or_else(to: Type, call: Call, *, zero: bool) -> Value:
    to = replace(to, finite=Finite.NOT_ALWAYS) if to.kind is Kind.FLOAT else to
    sql = parsed(call[0], to)
    if to.kind in _UNUSUAL:
        # ClickHouse reads many more spellings, and each has a digit.
        unread = "{1} IS NULL AND regexp_matches({0}, '[0-9]')"
        unread += " OR {1} IS NOT NULL AND contains({0}, '.')" * (
            to.kind in TIMES and "BestEffort" not in call.name
        )
        sql = once(
            failing(unread, _UNUSUAL[to.kind], "{1}"),
            call[0],
            sql,
        )
    if not zero:
        return Value(sql, to.or_null())
    sql = or_default(sql, to)
    return Value(
        fill("CASE WHEN {0} IS NOT NULL THEN {1} END", call[0], sql)
        if call[0].type.nullable
        else sql,
        to,
    )


def _to(to: Type, call: Call) -> Value:
    return converted(call[0], to)


for _name in (
    *(f"{u}Int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)),
    "Float32",
    "Float64",
):
    _type = read_type(_name)
    function(
        f"to{_name}",
        {"scalar": partial(_to, _type)},
        "$(delta), $(latency), $(ts), $(d), $(ok), $(severity), $(toString(level)), $(note)",
    )
    function(
        f"to{_name}OrNull",
        {"text": partial(_or_else, _type, zero=False)},
        "$(note), $(toString(delta * 30))",
    )
    function(
        f"to{_name}OrZero",
        {"text": partial(_or_else, _type, zero=True)},
        "$(note), $(toString(latency))",
    )
for _bits, _digits in ((32, 9), (64, 18), (128, 38)):
    function(
        f"toDecimal{_bits}",
        {
            "scalar, scale": partial(
                lambda digits, call: converted(call[0], decimal(digits, call.constant(1))), _digits
            )
        },
        "$(latency / 7, 2), $(price, 1), $(delta, 3), $('1.259', 2)",
    )
function("toBool", {"number": partial(_to, BOOL)}, "$(level)")
function(
    "toUUID",
    {"text": partial(_to, read_type("UUID"))},
    "$('61F0C404-5cb3-11e7-907b-a6006ad3dba0')",
    repeatable=False,
)
function(
    "toIPv4",
    {"text": partial(_to, IPV4)},
    "$(ip), $(ip) > '10.0.0.9', toUInt32($(ip))",
    drawn=("toIPv4(ip)",),
    repeatable=False,
)
function(
    "toDate, DATE",
    {
        "scalar": partial(_to, DATE),
        "time, zone; int, zone": lambda call: _to_date(call[0], DATE, call.constant(1)),
        "word, zone": partial(_to, DATE),
    },
    "$(tz), $(ts3, 'Asia/Tokyo'), $(epoch), $(status), $('2024-01-31 10:00:00'), $(toString(d))",
)
function("toDate32", {"day; text": partial(_to, DATE32)}, "$(ts), $('1950-01-31')")
function(
    "toDateTime",
    {
        "scalar, zone?": lambda call: converted(
            call[0], replace(DATETIME, zone=call.constant(1, ""))
        )
    },
    "$(epoch), $(d), $(ts3), $(epoch / 7), $(d, 'America/New_York'), "
    "$('2024-03-10 02:30:00', 'America/New_York'), $(toString(ts), 'Europe/Berlin')",
)
function(
    "toDateTime64",
    {
        "scalar, scale, zone?": lambda call: converted(
            call[0], datetime64(call.constant(1), call.constant(2, ""))
        )
    },
    "$(ts3, 1), $(epoch, 3), $(epoch / 8, 3), $('2024-01-31 10:00:00.1234', 3, 'Asia/Tokyo')",
)


function(
    "parseDateTimeBestEffort",
    {"text, zone?": lambda call: converted(call[0], replace(DATETIME, zone=call.constant(1, "")))},
    "$('2024-01-31T10:00:00+02:00'), $(toString(d)), $(toString(ts), 'Asia/Tokyo')",
    drawn=("parseDateTimeBestEffort(toString({day}), {zone})",),
    repeatable=False,
)
function(
    "parseDateTime64BestEffort",
    {
        "text, scale?, zone?": lambda call: converted(
            call[0], datetime64(call.constant(1, 3), call.constant(2, ""))
        )
    },
    "$('2024-01-31T10:00:00.25Z'), $(toString(ts3), 2)",
    drawn=("parseDateTime64BestEffort(toString({day}), {scale})",),
    repeatable=False,
)
for _name, _type in (
    ("toDate", DATE),
    ("toDateTime", DATETIME),
    ("parseDateTimeBestEffort", DATETIME),
):
    for _suffix in ("OrNull", "OrZero"):
        function(
            _name + _suffix,
            {"text": partial(_or_else, _type, zero=_suffix == "OrZero")},
            "$(toString(ts)), $(city)",
            drawn=(f"{_name}{_suffix}(if(ok, toString({{day}}), city))",),
            repeatable=False,
        )
for _bits, _digits in ((32, 9), (64, 18)):
    for _suffix in ("OrNull", "OrZero"):
        function(
            f"toDecimal{_bits}{_suffix}",
            {
                "text, scale": partial(
                    lambda digits, zero, call: _or_else(
                        decimal(digits, call.constant(1)), call, zero=zero
                    ),
                    _digits,
                    _suffix == "OrZero",
                )
            },
            "$(toString(latency), 1), $(city, 2)",
            drawn=(f"toDecimal{_bits}{_suffix}(toString(price), {{scale}})",),
            repeatable=False,
        )
