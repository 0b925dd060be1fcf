"""CAST and `::`."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from ipaddress import IPv4Network

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, DATE, Kind, Type, held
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
from planner.frontend.sql.postgres import literals
from planner.frontend.sql.postgres.coercion import UNTYPED, as_real, as_time, implicit, typed
from planner.frontend.sql.postgres.documents import Step, as_jsonb, scalar_of
from planner.frontend.sql.postgres.numerics import all_known, rounded, snapped
from planner.frontend.sql.postgres.printing import as_text
from planner.frontend.sql.postgres.table import function, operator_rule, rule
from planner.frontend.sql.postgres.types import (
    INET,
    INSTANT,
    INTEGER,
    JSONB,
    NUMBERS,
    NUMERIC,
    PADDED,
    TIMES,
    TIMESTAMP,
    array,
    is_float,
    is_numeric,
    plain,
    read_type,
    type_name,
    wrong_type,
)

_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = _DAY + r"([ T]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?(Z|[+-]\d\d(:?\d\d)?)?)?)?"
_UNIT = "(millisecond|second|minute|hour|day|week|month|year)s?"
_SPELLINGS = {
    **dict.fromkeys(TIMES, _MOMENT),
    Kind.TIME: r"\d\d:\d\d(:\d\d(\.\d{1,6})?)?",
    Kind.INTERVAL: rf"-?\d+ ?{_UNIT}|\d\d:[0-5]\d:[0-5]\d",
    Kind.UUID: r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}",
    Kind.OTHER: literals.ADDRESS,
}
"""What is read from a row's text. PostgreSQL reads more."""


def cast(value: Value, type_: Type) -> Value:
    if value.kind is Kind.UNKNOWN:
        return Value(fill(f"{{0:{held(type_)}}}", value), plain(type_))
    if value.variable:
        value = replace(as_text(value), constant=None, variable=False)
    elif value.kind in UNTYPED or (value.kind is Kind.TEXT and isinstance(value.constant, str)):
        if isinstance(value.constant, str):
            value = literals.read(value.constant, type_)
        value = typed(value, type_)
    if type_.kind is Kind.TEXT:
        return _cut(as_text(value), type_)
    if value.kind is Kind.JSON and type_.kind in (*NUMBERS, Kind.BOOL):
        value = scalar_of(value, truth=type_.kind is Kind.BOOL)
    elif value.kind is Kind.TEXT:
        value = _parsed(value, type_)
    if found := _converted(value, type_):
        return found
    raise Refuse(f"a cast from {type_name(value.type)} to {type_name(type_)} is not listed")


def _cut(text: Value, type_: Type) -> Value:
    if not type_.precision:
        return text
    template = f"left({{0}}, {type_.precision})"
    return Value(fill(f"rtrim({template}, ' ')" if type_.name == PADDED else template, text), type_)


def _parsed(text: Value, type_: Type) -> Value:
    name, type_ = type_name(type_), NUMERIC if is_numeric(type_) else plain(type_)
    source = (
        text.note.plain if isinstance(text.note, Step) and type_.kind is Kind.FLOAT else text.sql
    )
    cause, result = f"the text is no {name}", f"{{0:{held(type_)}}}"
    match type_.kind:
        case Kind.INT:
            pattern = literals.WHOLE
        case Kind.FLOAT:
            pattern = literals.FRACTION + f"|{literals.NOT_FINITE}" * is_float(type_)
        case Kind.BOOL:
            pattern = rf"\s*(?i:{literals.TRUE}|{literals.FALSE})\s*"
            result = rf"regexp_full_match({{0}}, '\s*(?i:{literals.TRUE})\s*')"
        case Kind.ENUM:
            labels = literal([label for label, _ in type_.labels])
            return Value(
                once(failing("NOT list_contains({1}, {0})", cause, "{0}"), text, labels), type_
            )
        case Kind.JSON:
            return Value(fill("{0:JSON}", text), replace(type_, signed=type_.name != JSONB.name))
        case kind if kind in _SPELLINGS and (kind is not Kind.OTHER or type_ == INET):
            pattern, cause = _SPELLINGS[kind], f"{LIMIT}the text is no {name} in its usual spelling"
            result = "CAST({0:TIMESTAMPTZ} AS TIMESTAMP)" if kind is Kind.INSTANT else result
        case _:
            return text
    template = failing("NOT regexp_full_match({0}, {1})", cause, result)
    return Value(once(template, source, literal(pattern)), type_)


def _converted(value: Value, type_: Type) -> Value | None:
    own, plain_cast = value.type, Value(fill(f"{{0:{held(type_)}}}", value), plain(type_))
    match type_.kind:
        case Kind.INT if own.kind in NUMBERS:
            number = value.constant
            if isinstance(number, int | Decimal) and number == int(number):
                return literals.read(str(int(number)), type_)
            whole = rounded(value, "round") if is_numeric(own) else value
            sql = all_known(whole) if type_.bits == 64 else whole.sql
            return Value(f"CAST({sql} AS {held(type_)})", type_)
        case Kind.INT if own.kind is Kind.BOOL and type_ == INTEGER:
            return plain_cast
        case Kind.BOOL if plain(own) == INTEGER:
            return plain_cast
        case _ if is_numeric(type_) and own.kind in NUMBERS:
            digits = 6 if own.bits == 32 else 15
            number = implicit(value, NUMERIC) or Value(snapped(value.sql, digits), NUMERIC)
            if type_.kind is not Kind.DECIMAL:
                return number
            number = rounded(number, "round", type_.scale)
            name = number.type.name * (type_.precision > 15)
            return Value(f"CAST({number.sql} AS {held(type_)})", replace(type_, name=name))
        case Kind.FLOAT if own.kind in NUMBERS and type_.bits == 32:
            return as_real(value)
        case Kind.DATE if own.kind in TIMES:
            at = value.constant
            return known(at.date(), DATE) if isinstance(at, datetime) else plain_cast
        case Kind.TIME if own.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            return plain_cast
        case Kind.TIMESTAMP | Kind.INSTANT if own.kind in TIMES:
            return to_digits(as_time(value, type_), type_.scale)
        case Kind.JSON if own.kind is Kind.JSON:
            return as_jsonb(value) if type_.name == JSONB.name else _as_json(value, type_)
        case Kind.ARRAY if own.kind is Kind.ARRAY:
            return _elements(value, type_)
        case _:
            return implicit(value, type_)


def _as_json(value: Value, type_: Type) -> Value | None:
    return replace(value, type=type_) if value.type.signed else None


def _elements(value: Value, type_: Type) -> Value:
    (element,) = type_.parts
    body = cast(Value("cast_", value.type.parts[0]), element)
    result = Type(Kind.ARRAY, parts=(plain(body.type),))
    if value.items is not None:
        items = [cast(item, element) for item in value.items]
        if len({plain(item.type) for item in items}) <= 1:
            return literals.listed(
                items, replace(result, parts=(items[0].type,)) if items else type_
            )
    return Value(f"list_transform({value.sql}, lambda cast_: {body.sql})", result)


def to_digits(time: Value, digits: int) -> Value:
    """PostgreSQL rounds halves away from the start of 2000."""
    if digits == 6:
        return time
    start = literal(datetime(2000, 1, 1))
    count = fill(f"round(CAST(epoch_us({{0}} - {start}) AS DECIMAL(38, 0)), {digits - 6})", time)
    return Value(f"{start} + to_microseconds(CAST({count} AS BIGINT))", time.type)


@operator_rule(
    "CAST",
    "any, type",
    "latency::int, price::int, ratio::smallint, (delta / 2.0)::bigint, ok::int, delta::boolean",
    "ratio::numeric, ratio::float8, latency::real, latency::numeric(8, 1), "
    "(price / 8)::numeric(6, 2)",
    "ok::text, price::text, latency::text, ratio::text, (bytes * 1e6::float8)::text, tags::text",
    "ts3::text, tz::text, d::text, (d - ts)::text, age(ts)::text, props::text, severity::text",
    "path::varchar(4), city::char(5), city::char(5) || '|', ts3::timestamp(0), tz::date, ts::time",
    "' 12'::int, '1.50'::numeric::text, 'yes'::bool, '{1,NULL}'::int[], nums::text[], NULL::int",
    "id::text::int, price::text::numeric, d::text::date, tz::text::timestamptz, ok::text::bool",
    "(level || ' days')::interval, ip::inet::text, props::text::jsonb ->> 'os'",
    "timestamp '2024-03-10 07:00+02', timestamptz '2024-03-10 07:00+02', date '2024-03-10 23:00'",
    "timestamptz '2024-03-10 02:30 America/New_York', "
    "'2023-11-05 01:30 America/New_York'::timestamptz",
    "'warn'::severity > severity, severity::text::severity > 'info'",
    "date 'March 1, 2024', date '03/11/2024', timestamp '1 Mar 2024 5:30 pm', date '11-Mar-2024'",
    "(price / 7)::text, (bytes / 1024.0)::text, (1 / 3.0 + 0 * id)::float8, (delta / 0.3)::text",
    "SELECT avg(delta)::text, avg(price)::text, avg(bytes)::text FROM events GROUP BY city",
    "SELECT (props -> 'n')::int, (props -> 'n')::numeric FROM events WHERE id < 3",
    strict=False,
)
def _cast(call: Call) -> Value:
    written = call.constant(1)
    if "serial" in written.lower() and not written.startswith("ENUM"):
        raise Refuse(f"the type {written:.40} is not listed")
    return cast(call[0], read_type(written))


@rule("date", "moment; text", "$(ts), $(tz), $('2024-03-10')")
def _date(call: Call) -> Value:
    return cast(call[0], DATE)


function("host", {"inet -> text": "split_part({0}, '/', 1)"}, "$(ip::inet)")


@rule("enum_range", "typed", "$(NULL::severity)::text[]", repeatable=False)
def _enum_range(call: Call) -> Value:
    if (type_ := plain(call[0].type)).kind is not Kind.ENUM:
        raise wrong_type(*call)
    return literals.listed([known(label, type_) for label, _ in type_.labels], array(type_))


for _name, _type in {"current_timestamp": INSTANT, "localtimestamp": TIMESTAMP}.items():
    function(
        _name,
        {
            "digits": lambda c, t=_type: cast(
                Value("now()", t), read_type(f"{type_name(t)}({c.constant(0)})")
            )
        },
        "$(0)",
        repeatable=False,
    )


def in_network(call: Call) -> Value:
    """Whether an address is in a network that is written out."""
    try:
        network = IPv4Network(call.constant(1), strict=False)
    except ValueError:
        raise Refuse("it is listed for an IPv4 network that is written out") from None
    bytes_ = (
        f"CAST(split_part({{0}}, '.', {n + 1}) AS BIGINT) * {256 ** (3 - n)}" for n in range(4)
    )
    first, last = int(network.network_address), int(network.broadcast_address)
    test = f"{' + '.join(bytes_)} BETWEEN {first} AND {last} AND {network.prefixlen < 32}"
    cause = f"{LIMIT}an inet that is no plain IPv4 address"
    template = failing("NOT regexp_full_match({0}, {1})", cause, test)
    return Value(once(template, call[0], literal(literals.ADDRESS)), BOOL)
