"""The table, and what the words of its signatures mean."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.constructs import (
    IN_EVERY_DIALECT,
    Constructs,
    Parameter,
    Role,
    of_kind,
    written_count,
)
from planner.frontend.sql.binding.types import BOOL, DATE, DOUBLE, TEXT, UNKNOWN, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value
from planner.frontend.sql.postgres.coercion import UNTYPED, implicit, instant_or_timestamp
from planner.frontend.sql.postgres.types import (
    BIGINT,
    INET,
    INSTANT,
    INTEGER,
    INTERVAL,
    JSON,
    JSONB,
    NUMBERS,
    NUMERIC,
    TIME,
    TIMESTAMP,
    array,
    read_type,
)

_NO_VALUES = (Kind.STAR, Kind.TYPE, Kind.LAMBDA, Kind.ROWS)


def _as(type_: Type, *samples: str, quoted: bool = True) -> Parameter:
    """Without `quoted` it takes no quoted text, for which PostgreSQL could not choose a
    function."""

    def take(value: Value) -> Value | None:
        if value.kind in _NO_VALUES or (value.kind in UNTYPED and not quoted):
            return None
        try:
            found = implicit(value, type_)
        except Refuse:
            return None
        return found and replace(found, keyword=value.keyword, fixed=value.fixed)

    return Parameter(take, type_, samples)


def _word(*samples: str) -> Parameter:
    """Text that is written out."""

    def take(value: Value) -> Value | None:
        is_text = value.kind in (Kind.TEXT, Kind.LITERAL) and isinstance(value.constant, str)
        return value if is_text and not value.variable else None

    return Parameter(take, samples=tuple("'" + text.replace("'", "''") + "'" for text in samples))


def _but(*kinds: Kind) -> Callable[[Value], Value | None]:
    return lambda value: None if value.kind in (*kinds, *_NO_VALUES) else value


_SPANS = "5 minutes, 7 min, 1 hour, 90 seconds, 5h, 1 day, 36 hours, 1 week, 250 ms"
_OTHER_SPANS = "1 month, -1 year 2 days, 1.5 months, 3 days -04:05:06.5"
_TYPES = """
    smallint; integer; bigint; real; double precision; numeric; numeric(10, 2); numeric(20, 0);
    text; text; varchar(4); char(5); boolean; date; time; timestamp; timestamp(0); timestamptz;
    interval; jsonb; text[]; bigint[]
"""
_FIELDS = """
    epoch year month day hour minute second milliseconds microseconds dow isodow doy week isoyear
    quarter decade century millennium timezone
"""
_PARAMETERS = {
    "any": Parameter(_but(Kind.TUPLE)),
    "row": Parameter(_but()),
    "typed": Parameter(_but(Kind.TUPLE, *UNTYPED)),
    "bool": _as(BOOL),
    "number": Parameter(of_kind(*NUMBERS), DOUBLE),
    "integral": Parameter(of_kind(Kind.INT), BIGINT),
    "int": _as(INTEGER),
    "whole": _as(INTEGER, quoted=False),
    "numeric": _as(NUMERIC, quoted=False),
    "double": _as(DOUBLE),
    "text": _as(TEXT),
    "string": Parameter(of_kind(Kind.TEXT, Kind.LITERAL), TEXT),
    "date": Parameter(of_kind(Kind.DATE), DATE),
    "time": _as(TIME, "time '10:30'", "ts3::time", quoted=False),
    "timestamp": Parameter(instant_or_timestamp, TIMESTAMP),
    "moment": Parameter(of_kind(Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT), TIMESTAMP),
    "timestamptz": _as(INSTANT),
    "interval": _as(
        INTERVAL,
        *(f"INTERVAL '{span}'" for span in f"{_SPANS}, {_OTHER_SPANS}".split(", ")),
        *["(ts3 - d)", "(now() - tz)", "(d - ts)", "age(ts)"] * 2,
        quoted=False,
    ),
    "stride": _as(INTERVAL, *(f"'{span}'" for span in _SPANS.split(", "))),
    "json": _as(JSON),
    "jsonb": _as(JSONB),
    "typed_jsonb": _as(JSONB, quoted=False),
    "document": Parameter(of_kind(Kind.JSON), JSONB),
    "inet": _as(INET, "ip::inet"),
    "array": Parameter(of_kind(Kind.ARRAY), array(UNKNOWN), polymorphic=True),
    "path": _as(
        array(TEXT), "'{b,x}'", "'{a,1}'", "'{os}'", "ARRAY['n', 't']", "'{0}'", "'{a,-1}'"
    ),
    "type": Parameter(of_kind(Kind.TYPE), samples=tuple(map(str.strip, _TYPES.split(";")))),
    **IN_EVERY_DIALECT,
    "digits": written_count(-18, 18, -2, -1, 0, 1, 2, 3),
    "k": written_count(1, 2**31 - 1, 1, 2, 3, 10),
    "index": written_count(-(2**31), 2**31 - 1, -9, -2, -1, 0, 1, 2, 4, 30),
    "level": Parameter(_but(), samples=("0", "0.1", "0.25", "0.5", "0.99", "1", "ARRAY[0.3, 0.9]")),
    "word": _word("a", "/", "api", "", "ö", ", ", "os", "n", "b", "x"),
    "zone": _word(
        *("UTC", "Asia/Tokyo", "America/New_York", "Asia/Kolkata", "europe/berlin"),
        *("America/Santiago", "PST", "CET", "UTC+3", "-05:30", "Etc/GMT+5"),
    ),
    "unit": _word(
        *[
            "second",
            "minute",
            "hour",
            "day",
            "week",
            "month",
            "quarter",
            "year",
            "milliseconds",
            "decade",
        ]
    ),
    "field": _word(*_FIELDS.split()),
    "regex": _word(
        *("[0-9]+", r"^/api/(v\d)", "(?i)API", "a.", "^$", r"(\w)(\w)", "ö|/", "x*", r"\s+"),
        *(
            "[[:upper:]]",
            "[^a-m/]",
            "/([^/]*)$",
            "^(.*?)/",
            "(x)?a",
            r"\W",
            "(v1|v2)/(.+)",
            r"[\w.]{2,3}",
        ),
        *(r"^(?:https?://)?(?:www\.)?([^/]+)", r"/\d+(/|$)", r"(\d+)(\.\d+)?", "[?&]a=([^&#]*)"),
    ),
    "flags": _word("g", "i", "gi", ""),
    "like": _word("%a%", "/api/%", r"%\_%", "_a%", "Malm_", "%", "", "%Ö", r"%100\%", r"\a%"),
    "similar": _word("%(a|o)", "/api/v[0-9]+%", "_{4}", "%.%", r"%\%", "(Oslo|Lima)?"),
    "replacement": _word("", "N", r"<\&>", r"\1", "$1", r"\\"),
    "format": _word(
        *("YYYY-MM-DD HH24:MI:SS", "Mon DD, YYYY", "FMDay, FMDD FMMonth", "Day Month|", "IYYY-IW"),
        *('YYYY"Q"Q', "HH12:MI am", "dy DDD D ID W WW", "SS.MS US", "DDth MON yy", "TZ OF SSSS"),
    ),
    "picture": _word(
        *("999", "FM999,999.00", "990.99", "FM9990.099", "0000", "FM999.99", "9G999D9", "FM00"),
        *("999,999,999,999", "FM990.0%", "$9,990.00", "S990.9", "FMS99"),
    ),
    "key": Parameter(
        _but(Kind.TUPLE), samples=("'os'", "'n'", "'a'", "'b'", "'t'", "0", "1", "-1")
    ),
}

TABLE = Constructs(_PARAMETERS, read_type)
function = partial(TABLE.add, Role.FUNCTION)
operator = partial(TABLE.add, Role.OPERATOR)
rule = partial(TABLE.rule, Role.FUNCTION)
operator_rule = partial(TABLE.rule, Role.OPERATOR)
