"""DuckDB's names for types, both ways."""

from dataclasses import replace

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.types import NULL, Kind, Type, held, split_type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, literal
from planner.ir.tables import column_label

TIMESTAMP, INSTANT = stored_type("TIMESTAMP"), stored_type("TIMESTAMPTZ")
NUMBERS = (Kind.INT, Kind.FLOAT, Kind.DECIMAL)
STAMPS = (Kind.TIMESTAMP, Kind.INSTANT)
TIMES = (Kind.DATE, *STAMPS)
TEXTS = (Kind.TEXT, Kind.ENUM)
OPEN = (Kind.NULL, Kind.UNKNOWN)
"""These fit anywhere."""


def read_type(spelled: str) -> Type:
    """From the name that DuckDB itself gives it.

    >>> type_name(read_type("STRUCT(a ENUM('x''s'), b TIMESTAMP WITH TIME ZONE)[]"))
    "STRUCT(a ENUM('x''s'), b TIMESTAMPTZ)[]"
    """
    if spelled.endswith("[]"):
        return Type(Kind.ARRAY, parts=(read_type(spelled[:-2]),))
    name, arguments = split_type(spelled)
    match name:
        case '"NULL"':
            return NULL
        case "ENUM":
            labels = (text[1:-1].replace("''", "'") for text in arguments)
            return Type(Kind.ENUM, labels=tuple((text, n) for n, text in enumerate(labels)))
        case "MAP" | "TUPLE":
            return Type(Kind(name.lower()), parts=tuple(map(read_type, arguments)))
        case "STRUCT":
            names = stored_type(spelled).names
            fields = (_without_name(text) for text in arguments)
            return Type(Kind.TUPLE, parts=tuple(map(read_type, fields)), names=names)
        case _:
            return Type(Kind.OTHER, spelled) if spelled.endswith("]") else stored_type(spelled)


def _without_name(field: str) -> str:
    end = field.replace('""', "__").index('"', 1) if field.startswith('"') else 0
    return field[end:].partition(" ")[2]


def type_name(type_: Type) -> str:
    parts = list(map(type_name, type_.parts))
    match type_.kind:
        case Kind.NULL:
            return '"NULL"'
        case Kind.UNKNOWN | Kind.OTHER:
            return type_.name or "unknown"
        case Kind.INSTANT:
            return "TIMESTAMPTZ"
        case Kind.ENUM:
            return f"ENUM({', '.join(literal(label) for label, _ in type_.labels)})"
        case Kind.ARRAY:
            return f"{parts[0]}[]"
        case Kind.TUPLE if type_.names:
            fields = zip(map(column_label, type_.names), parts, strict=True)
            return f"STRUCT({', '.join(map(' '.join, fields))})"
        case Kind.MAP | Kind.TUPLE:
            return f"{type_.kind.upper()}({', '.join(parts)})"
        case _:
            return held(type_)


def has(type_: Type, *kinds: Kind) -> bool:
    """At any depth."""
    return type_.kind in kinds or any(has(part, *kinds) for part in type_.parts)


def as_held(type_: Type) -> Type:
    """The type that DuckDB sees."""
    own = {Kind.INSTANT: TIMESTAMP, Kind.ENUM: Type(Kind.TEXT)}.get(type_.kind)
    return own or replace(type_, parts=tuple(map(as_held, type_.parts)))


def is_literal(value: Value) -> bool:
    """Whether it is text in quotes, which DuckDB reads as the type that its place calls for."""
    return value.kind is Kind.TEXT and isinstance(value.constant, str)


def wrong_type(*values: Value) -> Refuse:
    given = ", ".join(type_name(value.type) for value in values)
    return Refuse(f"it is not listed for ({given}); add a cast", Refusal.WRONG_TYPE)
