"""ClickHouse's types: their names, their defaults, and the one that several have in common."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from zoneinfo import available_timezones

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.types import (
    BOOL,
    DATE,
    DOUBLE,
    NULL,
    TEXT,
    Finite,
    Kind,
    Type,
    held,
    split_type,
)
from planner.frontend.sql.binding.values import Refuse, literal

TEST = Type(Kind.BOOL, "UInt8")
REAL = Type(Kind.FLOAT, bits=32)
DATETIME = Type(Kind.TIMESTAMP)
ANY_TIME = Type(Kind.TIMESTAMP)
"""Of a column that is not declared. It is told from `DATETIME` by identity, and may be either."""
FOREIGN_TIME = Type(Kind.TIMESTAMP, "timestamp", scale=6)
"""Of a column that was not declared for ClickHouse. It is a DateTime64 that has no range to
keep."""
DATE32 = Type(Kind.DATE, "Date32")
IPV4 = Type(Kind.OTHER, "IPv4")
"""It is held as its text."""
DIGEST = Type(Kind.OTHER, "digest")
"""Bytes, which are held in hexadecimal, and which only `hex` takes."""
VARIANT = Type(Kind.OTHER, "Variant")
WILD = Type(Kind.FLOAT, bits=64, finite=Finite.NOT_ALWAYS)
NUMBERS = (Kind.BOOL, Kind.INT, Kind.FLOAT, Kind.DECIMAL)
TIMES = (Kind.DATE, Kind.TIMESTAMP)

_PLAIN = {
    "String": TEXT,
    "Bool": BOOL,
    "Float32": REAL,
    "Float64": DOUBLE,
    "Date": DATE,
    "Date32": DATE32,
    "UUID": Type(Kind.UUID),
    "IPv4": IPV4,
    "Nothing": NULL,
}
_ALIASES = {
    **dict.fromkeys(("text", "varchar", "char"), "String"),
    **dict.fromkeys(("int", "integer"), "Int32"),
    **dict.fromkeys(("float", "real"), "Float32"),
    **dict.fromkeys(("double", "double precision"), "Float64"),
    **dict.fromkeys(("bool", "boolean"), "Bool"),
    **dict.fromkeys(("datetime", "timestamp"), "DateTime"),
    **dict.fromkeys(("decimal", "numeric"), "Decimal"),
    "tinyint": "Int8",
    "smallint": "Int16",
    "bigint": "Int64",
    "date": "Date",
    "date32": "Date32",
    "datetime64": "DateTime64",
    "enum": "Enum8",
}
_LABEL = re.compile(r"'((?:[^'\\]|\\.|'')*)'(?:\s*=\s*(-?\d+))?", re.DOTALL)


def integer(bits: int, *, signed: bool = True) -> Type:
    return Type(Kind.INT, bits=bits, signed=signed)


UINT8, UINT32, UINT64 = (integer(bits, signed=False) for bits in (8, 32, 64))
INT64 = integer(64)
COUNT = replace(UINT64, bounds=(0, 2**31))
"""Past these bounds DuckDB's arithmetic fails, where ClickHouse's might wrap around."""


def datetime64(scale: int, zone: str = "") -> Type:
    return Type(Kind.TIMESTAMP, "DateTime64", scale=scale, zone=zone)


def decimal(precision: int, scale: int) -> Type:
    if not 0 <= scale <= precision <= 38:
        raise Refuse("a decimal may have at most 38 digits")
    return Type(Kind.DECIMAL, precision=precision, scale=scale)


def array(element: Type) -> Type:
    return Type(Kind.ARRAY, parts=(replace(element, bounds=None),), finite=element.finite)


@cache
def is_zone(name: str) -> bool:
    return name == "UTC" or (name[:1].isupper() and name != "Factory" and name in _zones())


_zones = cache(available_timezones)


@cache
def read_type(written: str) -> Type:
    """
    >>> type_name(read_type("LowCardinality(Nullable(text))")), read_type("Enum('a', 'b')").labels
    ('Nullable(String)', (('a', 1), ('b', 2)))
    """
    name, given = split_type(written)
    name = _ALIASES.get(name.lower(), name)
    sizes = [int(text) for text in given if text.isdecimal() and len(text) < 4]
    zones = [text[1:-1] for text in given if text.startswith("'")]
    if (found := re.fullmatch("(U?)Int(8|16|32|64)", name)) and not given:
        return integer(int(found[2]), signed=not found[1])
    match name, given:
        case "Nullable", [inner] if read_type(inner).kind not in (Kind.ARRAY, Kind.MAP, Kind.TUPLE):
            return read_type(inner).or_null()
        case ("LowCardinality", [inner]) | ("SimpleAggregateFunction", [_, inner]):
            return read_type(inner)
        case "Array", [inner]:
            return array(read_type(inner))
        case "Map", [_, _]:
            return Type(Kind.MAP, parts=tuple(map(read_type, given)))
        case "DateTime", [] | [_] if not sizes and all(map(is_zone, zones)):
            return replace(DATETIME, zone="".join(zones))
        case "DateTime" | "DateTime64", _ if max(sizes, default=3) <= 9 and all(
            map(is_zone, zones)
        ):
            return datetime64(max(sizes, default=3), "".join(zones))
        case "Decimal", _ if len(sizes) == len(given) <= 2:
            return decimal(*[*(sizes or [10]), 0][:2])
        case "Decimal32" | "Decimal64" | "Decimal128", [_] if sizes:
            return decimal({"32": 9, "64": 18, "128": 38}[name[7:]], sizes[0])
        case "FixedString", [_] if sizes:
            return Type(Kind.TEXT, "FixedString", precision=sizes[0])
        case "Enum8" | "Enum16", [_, *_] if all(map(_LABEL.fullmatch, given)):
            return Type(Kind.ENUM, bits=int(name[4:]), labels=_labels(given))
        case _ if name in _PLAIN and (not given or name == "String"):
            return _PLAIN[name]
        case _:
            raise Refuse(f"the type {written:.80} is not listed")


def _labels(listed: Sequence[str]) -> tuple[tuple[str, int], ...]:
    labels, number = [], 0
    for text, given in (_LABEL.findall(item)[0] for item in listed):
        number = int(given) if given else number + 1
        labels.append((re.sub(r"\\(.)|'(')", lambda m: m[1] or m[2], text), number))
    return tuple(sorted(labels, key=lambda label: label[1]))


def type_name(type_: Type) -> str:
    parts, zone = ", ".join(map(type_name, type_.parts)), type_.zone and literal(type_.zone)
    match type_.kind:
        case _ if type_.nullable:
            return f"Nullable({type_name(type_.or_null(False))})"
        case Kind.INT:
            return f"{'U' * (not type_.signed)}Int{type_.bits}"
        case Kind.FLOAT:
            return f"Float{type_.bits}"
        case Kind.DECIMAL:
            return f"Decimal({type_.precision}, {type_.scale})"
        case Kind.TIMESTAMP if type_.name:
            return f"DateTime64({type_.scale}{zone and f', {zone}'})"
        case Kind.TIMESTAMP:
            return f"DateTime{zone and f'({zone})'}"
        case Kind.ENUM:
            return f"Enum{type_.bits}({', '.join(f'{literal(a)} = {n}' for a, n in type_.labels)})"
        case Kind.ARRAY | Kind.MAP | Kind.TUPLE:
            return f"{type_.kind.title()}({parts})"
        case Kind.INTERVAL:
            return f"Interval{type_.name.title()}"
        case _:
            names = {plain.kind: name for name, plain in _PLAIN.items() if not plain.name}
            return type_.name or names.get(type_.kind, type_.kind)


def default(type_: Type) -> str:
    """What stands where there is no value, as SQL."""
    match type_.kind:
        case _ if type_.nullable or type_.kind is Kind.UNKNOWN:
            return "NULL"
        case Kind.INT | Kind.FLOAT | Kind.DECIMAL:
            return "0"
        case Kind.BOOL:
            return "FALSE"
        case Kind.TEXT if not type_.precision:
            return "''"
        case Kind.ENUM:
            return literal(type_.labels[0][0])
        case Kind.DATE:
            return literal(date(1970, 1, 1))
        case Kind.TIMESTAMP:
            return literal(datetime(1970, 1, 1))
        case Kind.UUID:
            return "CAST('00000000-0000-0000-0000-000000000000' AS UUID)"
        case Kind.ARRAY:
            return "[]"
        case Kind.MAP:
            return f"CAST('{{}}' AS {held(type_)})"
        case Kind.TUPLE:
            return packed(list(map(default, type_.parts)))
        case _ if type_ == IPV4:
            return "'0.0.0.0'"
        case _:
            raise Refuse(f"the default of {type_name(type_)} is not listed")


def packed(parts: Sequence[str]) -> str:
    """A tuple, as SQL."""
    return f"struct_pack({', '.join(f'f{n + 1} := {sql}' for n, sql in enumerate(parts))})"


def bounds_of(type_: Type) -> tuple[int, int]:
    return type_.bounds or type_.limits


def common(types: Sequence[Type]) -> Type:
    """The least type that holds them all. Where there is none ClickHouse makes a Variant."""
    nullable = any(type_.nullable for type_ in types)
    finite = max((type_.finite for type_ in types), default=Finite.ALWAYS)
    known = [type_ for type_ in types if type_.kind not in (Kind.NULL, Kind.UNKNOWN)]
    if not known or any(type_.kind is Kind.UNKNOWN for type_ in types):
        return next((t for t in types if t.kind is Kind.UNKNOWN), NULL.or_null(nullable))
    found = _common([type_.or_null(False) for type_ in known])
    if found is None or (nullable and found.kind in (Kind.ARRAY, Kind.MAP, Kind.TUPLE)):
        names = " and ".join(dict.fromkeys(map(type_name, types)))
        raise Refuse(f"{names} have no common type; convert one of them", Refusal.WRONG_TYPE)
    return replace(found, nullable=nullable, finite=finite)


def _common(types: Sequence[Type]) -> Type | None:
    first, kinds = types[0], {type_.kind for type_ in types}
    if (
        first == BOOL
        and all(t.kind is Kind.BOOL or t == UINT8 for t in types)
        and any(t == UINT8 and bounds_of(t)[1] > 1 for t in types)
    ):
        return None  # It would be a Bool that holds other numbers than 0 and 1.
    if kinds <= set(NUMBERS) and kinds != {Kind.BOOL}:
        return _common_number([UINT8 if t.kind is Kind.BOOL else t for t in types])
    if len(kinds) == 1 and first.parts and len({len(type_.parts) for type_ in types}) == 1:
        parts = tuple(map(common, zip(*(type_.parts for type_ in types), strict=True)))
        return replace(first, parts=parts)
    if kinds == {Kind.BOOL} or all(type_ == first for type_ in types):
        return first
    if kinds <= {Kind.TEXT, Kind.ENUM} and Kind.TEXT in kinds:
        return TEXT
    if kinds == {Kind.DATE}:
        return DATE32
    if kinds <= set(TIMES):
        times = [type_ for type_ in types if type_.kind is Kind.TIMESTAMP]
        wide = [type_ for type_ in times if type_.name]
        if wide or DATE32 in types:
            return max(wide, key=lambda type_: type_.scale, default=datetime64(0))
        return times[0]
    return None


def _common_number(types: Sequence[Type]) -> Type | None:
    integers = [type_ for type_ in types if type_.kind is Kind.INT]
    floats = [type_.bits for type_ in types if type_.kind is Kind.FLOAT]
    widest = max((type_.bits for type_ in integers), default=0)
    if decimals := [type_ for type_ in types if type_.kind is Kind.DECIMAL]:
        if floats or all(type_ == types[0] for type_ in types):
            return None if floats else types[0]
        scale = max(type_.scale for type_ in decimals)
        digits = max((len(str(type_.limits[1])) for type_ in integers), default=0) + scale
        needed = max(digits, *(type_.precision for type_ in decimals))
        return decimal(next((p for p in (9, 18) if needed <= p), 38), scale)
    if floats:
        return None if widest == 64 else REAL if max(floats) == 32 and widest < 32 else DOUBLE
    signed = any(type_.signed for type_ in integers)
    # A large literal is a UInt64, and may stand for an Int64.
    bits = max(t.bits * (1 + (signed and not t.signed and t.name != "literal")) for t in integers)
    lows, highs = zip(*map(bounds_of, integers), strict=True)
    found = integer(bits, signed=signed)
    return None if bits > 64 else replace(found, bounds=(min(lows), max(highs)))
