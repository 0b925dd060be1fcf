"""PostgreSQL's types.

A `numeric` is held as a DECIMAL, or an integer, where the query fixes its scale. Any other, such as
a quotient, is held as a DOUBLE, and has 15 significant digits.
"""

import re
from dataclasses import replace
from functools import lru_cache

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.types import BOOL, DATE, DOUBLE, TEXT, Kind, Type, split_type
from planner.frontend.sql.binding.values import Refuse, Value

SMALLINT, INTEGER, BIGINT = (Type(Kind.INT, bits=bits) for bits in (16, 32, 64))
REAL = Type(Kind.FLOAT, bits=32)
NUMERIC = Type(Kind.FLOAT, "numeric", bits=64)
QUOTIENT = Type(Kind.FLOAT, "quotient", bits=64)
"""A numeric whose digits may go on without end."""
RECOMBINED = Type(Kind.FLOAT, "recombined", bits=64)
"""A numeric such as `1 / 3.0 * 3`, which may lie just beside a round number."""
IRRATIONAL = Type(Kind.FLOAT, "irrational", bits=64)
"""A numeric that is made from a root or a logarithm, whose last digits nothing cancels."""
ROUNDED = "rounded"
"""Names a DECIMAL that was rounded from a double, so that only its first 15 digits are known."""
RAGGED = "ragged"
"""Names a DECIMAL whose scale PostgreSQL would vary from row to row."""
LITERAL = Type(Kind.LITERAL)
TIME = Type(Kind.TIME, scale=6)
TIMESTAMP = Type(Kind.TIMESTAMP, scale=6)
INSTANT = Type(Kind.INSTANT, scale=6)
INTERVAL = Type(Kind.INTERVAL)
JSON = Type(Kind.JSON, "json")
JSONB = Type(Kind.JSON, "jsonb")
"""These two are held as the text that PostgreSQL prints."""
JSON_PART = Type(Kind.JSON, "json", signed=False)
JSONB_PART = Type(Kind.JSON, "jsonb", signed=False)
"""These may differ from that text in their spaces, and in the order of their keys."""
UUID = Type(Kind.UUID)
INET = Type(Kind.OTHER, "inet")
PADDED = "character"
"""Names a `char(n)`, which is held without its trailing spaces."""
MOST_DIGITS = 38

TIMES = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
NUMBERS = (Kind.INT, Kind.DECIMAL, Kind.FLOAT)

_NAMED = {
    name: type_
    for type_, names in (
        (SMALLINT, "smallint, int2, smallserial"),
        (INTEGER, "integer, int, int4, serial"),
        (BIGINT, "bigint, int8, bigserial"),
        (REAL, "real, float4"),
        (DOUBLE, "double precision, float8, float"),
        (NUMERIC, "numeric, decimal, dec"),
        (BOOL, "boolean, bool"),
        (TEXT, "text, varchar, character varying"),
        (Type(Kind.TEXT, PADDED, precision=1), "character, char"),
        (DATE, "date"),
        (TIME, "time, time without time zone"),
        (TIMESTAMP, "timestamp, timestamp without time zone"),
        (INSTANT, "timestamptz, timestamp with time zone"),
        (INTERVAL, "interval"),
        (JSON, "json"),
        (JSONB, "jsonb"),
        (UUID, "uuid"),
        (INET, "inet"),
    )
    for name in names.split(", ")
}


def decimal(precision: int, scale: int, name: str = "") -> Type:
    return Type(Kind.DECIMAL, name, precision=min(max(precision, 1), MOST_DIGITS), scale=scale)


def array(element: Type) -> Type:
    if element.kind in (Kind.ARRAY, Kind.TUPLE, Kind.JSON) or element.name == PADDED:
        raise Refuse(f"an array of {type_name(element)} is not listed")
    return Type(Kind.ARRAY, parts=(plain(element),))


def plain(type_: Type) -> Type:
    """Without what only a column's declaration says."""
    if type_.kind is Kind.TEXT and not type_.name:
        return TEXT
    scale = 6 if type_.kind in (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT) else type_.scale
    return replace(type_, nullable=False, scale=scale, bounds=None)


def is_numeric(type_: Type) -> bool:
    return type_.kind is Kind.DECIMAL or (type_.kind is Kind.FLOAT and bool(type_.name))


def is_float(type_: Type) -> bool:
    return type_.kind is Kind.FLOAT and not type_.name


@lru_cache(maxsize=256)
def read_type(written: str) -> Type:
    """
    >>> [type_name(read_type(text)) for text in ("INT8", "float(24)", "varchar(4)[]")]
    ['bigint', 'real', 'text[]']
    """
    if listed := re.fullmatch(r"(?is)(.+?)\s*(?:\[\s*\]|\sarray)", written):
        element = read_type(listed[1])
        if element.kind is Kind.TEXT and element.precision:
            return Type(Kind.ARRAY, parts=(element,))
        return array(element)
    words, sizes = split_type(written)
    name = words.lower().removeprefix("pg_catalog.")
    if name == "enum" and sizes:
        labels = (label[1:-1].replace("''", "'") for label in sizes)
        return Type(Kind.ENUM, labels=tuple((label, n) for n, label in enumerate(labels)))
    type_ = _NAMED.get(name)
    if type_ and not sizes:
        return type_
    match [int(size) if re.fullmatch(r"\d{1,7}", size) else -1 for size in sizes]:
        case [bits] if name == "float" and 1 <= bits <= 53:
            return REAL if bits <= 24 else DOUBLE
        case [digits, *rest] if type_ == NUMERIC and len(rest) < 2:
            if 0 <= sum(rest) <= digits <= MOST_DIGITS and digits:
                return decimal(digits, sum(rest))
        case [length] if type_ and type_.kind is Kind.TEXT and name != "text" and length > 0:
            return replace(type_, precision=length)
        case [digits] if type_ in (TIMESTAMP, INSTANT) and type_ and 0 <= digits <= 6:
            return replace(type_, scale=digits)
    raise Refuse(f"the type {written:.40} is not listed")


def type_name(type_: Type) -> str:
    if is_numeric(type_):
        return "numeric"
    if type_.kind is Kind.ARRAY:
        return f"{type_name(type_.parts[0])}[]"
    if type_.kind is Kind.LITERAL:
        return "unknown"
    own = plain(type_)
    return type_.name or next((name for name in _NAMED if _NAMED[name] == own), type_.kind.value)


def wrong_type(*values: Value) -> Refuse:
    names = ", ".join(type_name(value.type) for value in values)
    return Refuse(f"it is not listed for ({names})", Refusal.WRONG_TYPE)
