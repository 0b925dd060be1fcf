"""Reads quoted text as a value of some type. It takes the usual spellings, and refuses the rest."""

import json
import re
import struct
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal, localcontext
from typing import Any, NamedTuple
from uuid import UUID

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type, held
from planner.frontend.sql.binding.values import Refuse, Value, known, literal
from planner.frontend.sql.postgres.types import (
    BIGINT,
    INET,
    INTEGER,
    INTERVAL,
    JSONB,
    NUMERIC,
    PADDED,
    decimal,
    is_numeric,
    plain,
    type_name,
)
from planner.frontend.sql.postgres.zones import read_zone

SECOND = 1_000_000
DAY = 86_400 * SECOND
WHOLE = r"\s*[+-]?\d+\s*"
FRACTION = r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*"
NOT_FINITE = r"\s*(?i:nan|[+-]?inf(inity)?)\s*"
TRUE, FALSE = "t|tr|tru|true|y|ye|yes|on|1", "f|fa|fal|fals|false|n|no|of|off|0"
ADDRESS = r"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
MOST_SCALE = 18

UNITS = {
    spelling: unit
    for unit, others in {
        "microsecond": "microseconds us usec usecs",
        "millisecond": "milliseconds ms msec msecs",
        "second": "seconds s sec secs",
        "minute": "minutes m min mins",
        "hour": "hours h hr hrs",
        "day": "days d",
        "week": "weeks w",
        "month": "months mon mons",
        "quarter": "qtr",
        "year": "years y yr yrs",
        "decade": "decades",
        "century": "centuries",
        "millennium": "millennia",
    }.items()
    for spelling in (unit, *others.split())
}
LENGTHS = {
    "microsecond": 1,
    "millisecond": 1000,
    "second": SECOND,
    "minute": 60 * SECOND,
    "hour": 3600 * SECOND,
    "day": DAY,
    "week": 7 * DAY,
}
_MONTHS = {"month": 1, "year": 12, "decade": 120, "century": 1200, "millennium": 12_000}
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,6})?)?"
_MOMENT = re.compile(
    rf"(\d{{4}})(?:[-/](\d\d?)[-/](\d\d?)|(\d\d)(\d\d))(?:(?: +|T){_CLOCK})?"
    r"(?: *([+-]\d\d(?::?\d\d)?|[+-]\d(?::\d\d)?)| *([A-Za-z][A-Za-z_/]*))?",
    re.ASCII,
)
_TERM = re.compile(
    r"\s*([+-]?) ?(?:(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|(\d+(?:\.\d+)?|\.\d+) *([a-z]*))",
    re.ASCII,
)
_ISO = re.compile(
    r"P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?"
)
_ELEMENT = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*)"|([^\s{},"\\](?:[^{},"\\]*[^\s{},"\\])?))\s*,')


class Interval(NamedTuple):
    months: int = 0
    days: int = 0
    microseconds: int = 0

    @property
    def length(self) -> int:
        """In microseconds, besides its months."""
        return self.days * DAY + self.microseconds


def interval(span: Interval) -> Value:
    if max(abs(span.months), abs(span.days)) >= 2**31 or abs(span.microseconds) >= 2**63:
        raise Refuse("the interval is out of range")
    terms = [f"to_months({span.months})"] * bool(span.months)
    terms += [f"to_days({span.days})"] * bool(span.days)
    terms += [fixed_length(span.microseconds)] * bool(span.microseconds or not terms)
    return Value(" + ".join(terms), INTERVAL, span, fixed=True)


def fixed_length(microseconds: int) -> str:
    if microseconds % 1000:
        return f"to_microseconds({microseconds})"
    return f"to_milliseconds({microseconds // 1000})"


def whole(number: int) -> Value:
    fitting = (type_ for type_ in (INTEGER, BIGINT) if abs(number + 0.5) < type_.limits[1] + 1)
    type_ = next(fitting, None)
    return known(number, type_) if type_ else exact(Decimal(number))


def exact(number: Decimal) -> Value:
    """A numeric, with the scale that it is written in."""
    scale, digits = max(0, -int(number.as_tuple().exponent)), max(0, number.adjusted() + 1)
    if scale <= MOST_SCALE and digits + scale < 38:
        return known(number if number else number.copy_abs(), decimal(digits + scale, scale))
    if len(number.normalize().as_tuple().digits) > 17 or abs(number.adjusted()) > 300:
        raise Refuse("the number has too many digits")
    return known(float(number), NUMERIC)


def read(text: str, type_: Type) -> Value:
    """
    >>> read("1.5 days ago", INTERVAL).constant, read(" 12", INTEGER).constant
    (Interval(months=0, days=-1, microseconds=-43200000000), 12)
    """
    try:
        found = _read(text, plain(type_))
    except (ValueError, OverflowError):
        found = None
    if found is None:
        cause = f"{text!r:.60} is not a listed way to write a value of {type_name(type_)}"
        raise Refuse(cause, Refusal.WRONG_TYPE)
    return found


def _read(text: str, type_: Type) -> Value | None:
    def spelled(pattern: str) -> bool:
        return bool(re.fullmatch(pattern, text, re.ASCII))

    match type_.kind:
        case Kind.TEXT:
            return known(text.rstrip(" ") if type_.name == PADDED else text, type_)
        case Kind.ENUM if text in dict(type_.labels):
            return known(text, type_)
        case Kind.INT if spelled(WHOLE) and type_.limits[0] <= int(text) <= type_.limits[1]:
            return known(int(text), type_)
        case Kind.DECIMAL | Kind.FLOAT if is_numeric(type_):
            return exact(Decimal(text.strip())) if spelled(FRACTION) else None
        case Kind.FLOAT if spelled(NOT_FINITE):
            wild = replace(type_, finite=Finite.NOT_ALWAYS)
            return Value(f"CAST('{float(text)}' AS {held(type_)})", wild, fixed=True)
        case Kind.FLOAT if spelled(FRACTION) and abs(float(text)) < float("inf"):
            return floating(float(text), type_)
        case Kind.BOOL if spelled(rf"\s*(?i:{TRUE}|{FALSE})\s*"):
            return known(spelled(rf"\s*(?i:{TRUE})\s*"), type_)
        case Kind.DATE | Kind.TIMESTAMP | Kind.INSTANT:
            return _moment(text.strip(), type_)
        case Kind.TIME if found := re.fullmatch(_CLOCK, text.strip(), re.ASCII):
            return Value(f"CAST('{_clock(*found.groups())}' AS TIME)", type_, fixed=True)
        case Kind.INTERVAL:
            return interval(read_interval(text))
        case Kind.UUID if spelled(r"(?i)[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}"):
            return Value(f"CAST('{UUID(text)}' AS UUID)", type_, fixed=True)
        case Kind.JSON:
            printed = jsonb_text(parse_json(text))
            text = printed if type_.name == JSONB.name else text
            return Value(f"CAST({literal(text)} AS JSON)", type_, text, fixed=True)
        case Kind.ARRAY:
            return _array(text.strip(), type_)
        case Kind.OTHER if type_ == INET and spelled(ADDRESS):
            return known(text, type_)
        case _:
            return None


def floating(number: float, type_: Type = DOUBLE) -> Value:
    if type_.bits == 64:
        return known(number, type_)
    (nearest,) = struct.unpack("f", struct.pack("f", number))
    return Value(f"CAST({literal(nearest)} AS REAL)", type_, fixed=True)


def _clock(hour: str | None, minute: str | None, second: str | None, part: str | None) -> time:
    microsecond = int(Decimal(part or 0) * SECOND)
    return time(int(hour or 0), int(minute or 0), int(second or 0), microsecond)


def _in_iso(text: str) -> str:
    """
    >>> _in_iso("March 1, 2024 5:30 pm"), _in_iso("03/11/2024")
    ('2024-3-1 17:30', '2024-03-11')
    """

    def from_words(found: re.Match[str]) -> str:
        name = (found[1] or found[4]).lower()
        months = (n for n, month in enumerate(_MONTH_NAMES, 1) if name in (month, month[:3]))
        return f"{found[5]}-{next(months, 0)}-{found[2] or found[3]}"

    def from_half_day(found: re.Match[str]) -> str:
        return f" {int(found[1]) % 12 + 12 * (found[3].lower() == 'p')}{found[2]}"

    text = re.sub(
        r"(?i)^(?:([a-z]+) (\d\d?),? |(\d\d?)[ -]([a-z]+)[ -])(\d{4})\b", from_words, text
    )
    text = re.sub(r"^(\d\d?)/(\d\d?)/(\d{4})\b", r"\3-\1-\2", text)
    text = re.sub(r"(?i) (0?[1-9]|1[0-2])(:[\d:.]+) ?([ap])m\b", from_half_day, text)
    return "1970-01-01" if text == "epoch" else text


def _moment(text: str, type_: Type) -> Value | None:
    """Only a timestamptz heeds an offset."""
    if text.lower() in ("now", "today", "yesterday", "tomorrow"):
        raise Refuse(f"{text!r} is read when a query is parsed; write now() or current_date")
    if not (found := _MOMENT.fullmatch(_in_iso(text))):
        return None
    year, month, day = map(int, filter(None, found.groups()[:5]))
    at = datetime.combine(datetime(year, month, day), _clock(*found.groups()[5:9]))
    offset, name = found.groups()[9:]
    zone = read_zone(name) if name else 0
    if offset:
        hours, minutes = int(offset[1:3].strip(":")), int(offset[3:].strip(":") or 0)
        if hours > 15 or minutes > 59 or not (found[6] or " " in text or offset[0] == "+"):
            return None
        zone = (hours * 3600 + minutes * 60) * (-1 if offset[0] == "-" else 1)
    if type_.kind is Kind.INSTANT and isinstance(zone, int):
        at -= timedelta(seconds=zone)
    elif type_.kind is Kind.INSTANT and not isinstance(zone, int):
        readings = (at.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        at = max(readings).replace(tzinfo=None)
    return known(at.date() if type_.kind is Kind.DATE else at, type_)


def read_interval(text: str, unit: str = "second") -> Interval:
    """`unit` is that of a number that stands alone. Raises `ValueError`."""
    if iso := _ISO.fullmatch(text):
        units = ("y", "mon", "w", "d", "h", "m", "s")
        text = " ".join(f"{n} {name}" for n, name in zip(iso.groups(), units, strict=True) if n)
    rest = text.lower().strip().removeprefix("@")
    rest, sign = (rest[:-4], -1) if rest.endswith(" ago") else (rest, 1)
    terms = _TERM.findall(rest)
    if not terms or _TERM.sub("", rest).strip() or re.search(r"[a-z][+.-]", rest):
        raise ValueError(text)
    months, days, microseconds, seen = 0, 0, 0, list[str]()
    for minus, hours, minutes, seconds, number, word in terms:
        factor = sign * (-1 if minus == "-" else 1)
        if hours:
            seen += ("hour", "minute", "second", "millisecond", "microsecond")
            total = int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds or 0)
            microseconds += factor * round(total * SECOND)
            continue
        name, count = UNITS.get(word, "") if word or len(terms) > 1 else unit, Decimal(number)
        seen.append(name)
        if name in _MONTHS and name != "month":
            months += factor * round(count * _MONTHS[name])
        elif name in ("month", "week", "day"):
            months += factor * int(count) * (name == "month")
            count = count % 1 * 30 if name == "month" else count * LENGTHS[name] / DAY
            days += factor * int(count)
            microseconds += factor * round(count % 1 * DAY)
        elif name in LENGTHS:
            microseconds += factor * round(count * LENGTHS[name])
        else:
            raise ValueError(text)
    if len(set(seen)) < len(seen):
        raise ValueError(text)
    return Interval(months, days, microseconds)


def _array(text: str, type_: Type) -> Value | None:
    inner = text[1:-1].strip() and text[1:-1] + ","
    if text[:1] + text[-1:] != "{}" or _ELEMENT.sub("", inner):
        return None
    (element,), items = type_.parts, []
    for quoted, bare in _ELEMENT.findall(inner):
        is_null = bare.upper() == "NULL"
        written = bare or re.sub(r"\\(.)", r"\1", quoted)
        items.append(Value("NULL", element, fixed=True) if is_null else read(written, element))
    return listed(items, replace(type_, parts=(NUMERIC,)) if is_numeric(element) else type_)


def listed(items: list[Value], type_: Type) -> Value:
    sql = f"CAST([{', '.join(item.sql for item in items)}] AS {held(type_)})"
    return Value(sql, type_, items=tuple(items), fixed=all(item.fixed for item in items))


def parse_json(text: str) -> Any:
    def refuse(word: str) -> None:
        raise ValueError(word)

    return json.loads(text, parse_float=Decimal, parse_int=Decimal, parse_constant=refuse)


def jsonb_text(document: Any) -> str:
    """
    >>> print(jsonb_text(parse_json('{"aa":1.50,"b":[1e2,"é"]}')))
    {"b": [100, "é"], "aa": 1.50}
    """
    match document:
        case dict():
            keys = sorted(document, key=key_order)
            pairs = (f"{jsonb_text(key)}: {jsonb_text(document[key])}" for key in keys)
            return f"{{{', '.join(pairs)}}}"
        case list():
            return f"[{', '.join(map(jsonb_text, document))}]"
        case Decimal() if abs(document.adjusted()) > 1000:
            raise ValueError("the number has too many digits")
        case Decimal():
            with localcontext(prec=2000):
                return f"{document if document else document.copy_abs():f}"
        case _:
            return json.dumps(document, ensure_ascii=False)


def key_order(key: str) -> tuple[int, bytes]:
    return len(key.encode()), key.encode()
