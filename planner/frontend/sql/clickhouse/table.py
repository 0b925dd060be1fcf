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
from planner.frontend.sql.binding.types import DATE, DOUBLE, TEXT, UNKNOWN, Kind, Type
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.clickhouse.coercion import as_float, as_number, as_test
from planner.frontend.sql.clickhouse.types import (
    ANY_TIME,
    COUNT,
    DIGEST,
    INT64,
    TEST,
    UINT8,
    VARIANT,
    WILD,
    array,
    is_zone,
    read_type,
)

_SCALARS = (
    *(Kind.NULL, Kind.UNKNOWN, Kind.BOOL, Kind.INT, Kind.FLOAT, Kind.DECIMAL, Kind.TEXT),
    *(Kind.ENUM, Kind.DATE, Kind.TIMESTAMP, Kind.UUID, Kind.OTHER),
)


def _passed(*kinds: Kind) -> Callable[[Value], Value | None]:
    return lambda v: (
        v if v.kind in kinds and v.type.name not in (VARIANT.name, DIGEST.name) else None
    )


def _integer(value: Value) -> Value | None:
    return number if (number := as_number(value)) and number.kind is Kind.INT else None


def _test(value: Value) -> Value | None:
    return (
        as_test(value)
        if value.kind in (Kind.BOOL, Kind.NULL) or value.type.or_null(False) == UINT8
        else None
    )


def _label(value: Value) -> Value | None:
    is_text = value.kind in (Kind.TEXT, Kind.ENUM)
    return replace(value, type=TEXT.or_null(value.type.nullable)) if is_text else None


def _array_of(*kinds: Kind) -> Callable[[Value], Value | None]:
    return lambda v: v if v.kind is Kind.ARRAY and v.type.parts[0].kind in kinds else None


def _word(*samples: str, fits: Callable[[str], object] = lambda _: True) -> Parameter:
    """Text that is written out."""

    def take(value: Value) -> Value | None:
        is_text = value.kind is Kind.TEXT and isinstance(value.constant, str)
        return value if is_text and fits(str(value.constant)) else None

    quoted = ("'" + text.replace("\\", "\\\\").replace("'", "''") + "'" for text in samples)
    return Parameter(take, samples=tuple(quoted))


def _level(value: Value) -> Value | None:
    return value if isinstance(value.constant, int | float) and 0 <= value.constant <= 1 else None


def _key(value: Value) -> Value | None:
    return value if isinstance(value.constant, str) or type(value.constant) is int else None


_UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_TYPES = """
    UInt8 UInt16 UInt32 UInt64 Int8 Int16 Int32 Int64 Float32 Float64 String Date DateTime Bool
    DateTime64(3) Decimal(10,2) Decimal(18,4) Nullable(Int32) Nullable(String) Nullable(Float64)
    INTEGER DOUBLE DateTime('Asia/Tokyo')
"""
_PARAMETERS = {
    "any": Parameter(_passed(*_SCALARS, Kind.ARRAY, Kind.MAP, Kind.TUPLE)),
    "scalar": Parameter(_passed(*_SCALARS)),
    "bool": Parameter(as_test, TEST),
    "test": Parameter(_test, TEST),
    "number": Parameter(as_number, DOUBLE),
    "int": Parameter(_integer, INT64),
    "float": Parameter(as_float, DOUBLE),
    "native": Parameter(lambda v: None if v.kind is Kind.DECIMAL else as_float(v), DOUBLE),
    "text": Parameter(of_kind(Kind.TEXT), TEXT),
    "digest": Parameter(
        lambda v: v if v.type.name == DIGEST.name else None, samples=("MD5(path)",)
    ),
    "label": Parameter(_label, TEXT),
    "date": Parameter(of_kind(Kind.DATE), DATE),
    "time": Parameter(of_kind(Kind.TIMESTAMP), ANY_TIME),
    "day": Parameter(of_kind(Kind.DATE, Kind.TIMESTAMP), ANY_TIME),
    "interval": Parameter(
        of_kind(Kind.INTERVAL),
        samples=tuple(f"INTERVAL {n} {unit.upper()}" for n in (1, 2, 5, 7, 90) for unit in _UNITS),
    ),
    "array": Parameter(of_kind(Kind.ARRAY), array(UNKNOWN)),
    "numbers": Parameter(_array_of(Kind.INT, Kind.FLOAT), array(DOUBLE)),
    "texts": Parameter(_array_of(Kind.TEXT), array(TEXT)),
    "map": Parameter(of_kind(Kind.MAP), Type(Kind.MAP, parts=(TEXT, UNKNOWN))),
    "tuple": Parameter(of_kind(Kind.TUPLE)),
    "lambda": Parameter(
        of_kind(Kind.LAMBDA),
        samples=("x -> x", "x -> x > 1", "x -> x * delta", "x -> x != 'a'", "x -> length(x)"),
    ),
    "type": Parameter(of_kind(Kind.TYPE), samples=tuple(_TYPES.split())),
    **IN_EVERY_DIALECT,
    "digits": written_count(-18, 18, -2, -1, 0, 1, 2, 3),
    "scale": written_count(0, 9, 0, 1, 2, 3, 6),
    "n": written_count(0, 10**6, 0, 1, 2, 3, 5),
    "k": written_count(1, 2**31, 1, 2, 3, 10),
    "index": written_count(-(2**31), 2**31, -9, -2, -1, 0, 1, 2, 4, 30),
    "mode": written_count(0, 9, *range(10)),
    "level": Parameter(_level, samples=("0", "0.1", "0.25", "0.5", "0.9", "0.99", "1")),
    "word": _word("a", "/", "api", "", "ö", "v1", ", ", "os", "n"),
    "words": Parameter(
        lambda v: _array_of(Kind.TEXT)(v) if v.items and all(i.constant for i in v.items) else None,
        samples=("['api', 'Ö']", "['a', 'list', '1']"),
    ),
    "char": _word("/", "a", ".", " ", fits=lambda text: len(text.encode()) == 1),
    "zone": _word(
        "UTC",
        "Asia/Tokyo",
        "America/New_York",
        "Asia/Kolkata",
        "Europe/Berlin",
        "America/Santiago",
        fits=is_zone,
    ),
    "unit": _word(*_UNITS),
    "regex": _word("[0-9]+", "^/api/(v\\d)", "(?i)API", "a.", "^$", "(\\w)(\\w)", "ö|/", "x*"),
    "like": _word("%a%", "/api/%", "%\\_%", "_a%", "Malm_", "%", "", "%Ö", "100\\%", "a\\b%"),
    "replacement": _word("", "N", "<\\0>", "\\1", "$1"),
    "format": _word(
        "%F %T",
        "%Y-%m-%d %H:%i:%S",
        "%d %M %y",
        "%a %b %e",
        "%j|%u|%w|%V|%G",
        "%I:%i %p",
        "%D %R %z",
        "%W %Q %f %%",
        "%c %k %l %h %r %C %g %s",
    ),
    "key": Parameter(_key, samples=("'os'", "'n'", "'a'", "'b'", "'x'", "'t'", "1", "2", "-1")),
}
_RESULTS = {"test": TEST, "count": COUNT, "wild": WILD}

TABLE = Constructs(_PARAMETERS, lambda name: _RESULTS.get(name) or read_type(name))
function = partial(TABLE.add, Role.FUNCTION)
operator = partial(TABLE.add, Role.OPERATOR)
rule = partial(TABLE.rule, Role.FUNCTION)
operator_rule = partial(TABLE.rule, Role.OPERATOR)
