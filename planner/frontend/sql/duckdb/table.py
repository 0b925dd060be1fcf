"""The table, and what the words of its signatures mean."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import (
    IN_EVERY_DIALECT,
    Case,
    Constructs,
    Parameter,
    Role,
    of_kind,
    written_count,
)
from planner.frontend.sql.binding.types import Finite, Kind, stored_type
from planner.frontend.sql.binding.values import Value, literal
from planner.frontend.sql.duckdb.identity import identity
from planner.frontend.sql.duckdb.types import NUMBERS, OPEN, STAMPS, TEXTS, TIMES, is_literal

_SCALARS = (*NUMBERS, *TEXTS, *TIMES, Kind.BOOL, Kind.TIME, Kind.INTERVAL, Kind.UUID)
_LONGEST = 100_000
"""Of a count that sets a value's size. DuckDB cannot be interrupted while it builds one."""


def _of(*kinds: Kind, samples: tuple[str, ...] = ()) -> Parameter:
    return Parameter(of_kind(*kinds, *OPEN), samples=samples)


def _list_of(*kinds: Kind) -> Parameter:
    def take(value: Value) -> Value | None:
        element = value.type.parts[0] if value.kind is Kind.ARRAY else value.type
        is_list = value.kind in (Kind.ARRAY, *OPEN)
        return value if is_list and element.kind in (*kinds, *OPEN) else None

    return Parameter(take)


def _word(*samples: str, fits: Callable[[str], object] = lambda _: True) -> Parameter:
    """Text that is written out."""

    def take(value: Value) -> Value | None:
        return value if is_literal(value) and fits(str(value.constant)) else None

    return Parameter(take, samples=tuple(map(literal, samples)))


def _level(value: Value) -> Value | None:
    is_number = isinstance(value.constant, int | float | Decimal) and value.kind in NUMBERS
    return value if is_number and 0 <= float(str(value.constant)) <= 1 else None


def _levels(value: Value) -> Value | None:
    return value if value.items and all(map(_level, value.items)) else None


def _text_or_count(value: Value) -> Value | None:
    return value if is_literal(value) or type(value.constant) is int else None


UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_TYPES = """
    TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT UINTEGER UBIGINT FLOAT DOUBLE DECIMAL(10,2)
    DECIMAL BOOLEAN VARCHAR TEXT DATE TIME TIMESTAMP TIMESTAMPTZ INTERVAL JSON VARCHAR[] DOUBLE[]
"""
_PARAMETERS = {
    "any": _of(*_SCALARS, Kind.JSON, Kind.ARRAY, Kind.MAP, Kind.TUPLE, Kind.OTHER),
    "scalar": _of(*_SCALARS),
    "bool": _of(Kind.BOOL),
    "number": _of(*NUMBERS),
    "int": _of(Kind.INT),
    "amount": _of(*NUMBERS, *TIMES, Kind.TIME, Kind.INTERVAL),
    "text": _of(*TEXTS),
    "day": _of(*TIMES),
    "time": _of(*STAMPS),
    "temporal": _of(*TIMES, Kind.TIME, Kind.INTERVAL),
    "interval": _of(
        Kind.INTERVAL,
        samples=tuple(f"INTERVAL {n} {unit.upper()}" for n in (1, 2, 5, 7, 90) for unit in UNITS),
    ),
    "list": _of(Kind.ARRAY),
    "numbers": _list_of(*NUMBERS),
    "texts": _list_of(*TEXTS),
    "map": _of(Kind.MAP),
    "struct": _of(Kind.TUPLE),
    "json": _of(Kind.JSON, Kind.TEXT, samples=("props", "(props -> 'b')", "(props -> 'a')")),
    "lambda": Parameter(
        of_kind(Kind.LAMBDA),
        samples=tuple(
            f"lambda x: {body}" for body in ("x", "x > 1", "x * delta", "x <> 'a'", "length(x)")
        ),
    ),
    "type": Parameter(of_kind(Kind.TYPE), samples=tuple(_TYPES.split())),
    **IN_EVERY_DIALECT,
    "digits": written_count(-38, 38, -2, -1, 0, 1, 2, 3),
    "n": written_count(0, _LONGEST, 0, 1, 2, 3, 12),
    "k": written_count(1, _LONGEST, 1, 2, 3, 10),
    "index": _of(Kind.INT, samples=("-9", "-2", "-1", "0", "1", "2", "4", "30", "level")),
    "level": Parameter(_level, samples=("0", "0.1", "0.25", "0.5", "0.9", "0.99", "1")),
    "levels": Parameter(_levels, samples=("[0.5, 0.9]", "[1, 0.25, 0]")),
    "word": _word("a", "/", "api", "", "ö", "v1", ", ", "os", "n"),
    "char": _word("!", "/", "\\", fits=lambda text: len(text.encode()) == 1),
    "zone": _word("UTC", "Asia/Tokyo", "America/New_York", "Asia/Kolkata", "America/Santiago"),
    "unit": _word(*UNITS, "millisecond", "days", "decade"),
    "part": _word(*UNITS, "dow", "isodow", "doy", "epoch", "isoyear", "millisecond", "timezone"),
    "moment": _word("2024-03-10", "2024-03-10 07:00:00", "2024-01-01 00:02:30+05:30"),
    "regex": _word("[0-9]+", "^/api/(v\\d)", "(?i)API", "a.", "^$", "(\\w)(\\w)", "ö|/", ".*"),
    "flags": _word("i", "g", "c"),
    "like": _of(*TEXTS, samples=("'%a%'", "'/api/%'", "'%!_%'", "'Malm_'", "'%Ö'", "city")),
    "replacement": _of(*TEXTS, samples=("''", "'N'", "'<\\0>'", "note")),
    "format": _word("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%a %-d %b %y", "%j|%U|%V", "%I:%M %p %z %g"),
    "path": Parameter(
        _text_or_count, samples=("'os'", "'n'", "'$.a[1]'", "'$.b.x'", "'/a/0'", "'$.a[*]'", "1")
    ),
    "order": _word("ASC", "DESC", fits=lambda text: text.upper() in ("ASC", "DESC")),
}

TABLE = Constructs(_PARAMETERS, stored_type)
# DuckDB itself sees to NULL.
function = partial(TABLE.add, Role.FUNCTION, strict=False)
operator = partial(TABLE.add, Role.OPERATOR, strict=False)
rule = partial(TABLE.rule, Role.FUNCTION, strict=False)
operator_rule = partial(TABLE.rule, Role.OPERATOR, strict=False)


def same(names: str, signatures: str, *cases: Case, tried: bool = False, **more: Any) -> None:
    """Functions that translate to themselves."""
    function(names, {signatures: partial(identity, tried=tried)}, *cases, **more)


def spelled(template: str, *, tried: bool = False) -> Callable[[Call], Value]:
    return partial(identity, template=template, tried=tried)


def unbounded(value: Value) -> Value:
    """A float that may be infinite or NaN though its arguments are not."""
    return replace(value, type=replace(value.type, finite=Finite.NOT_ALWAYS))
