"""The type of an expression in its own dialect, and how DuckDB holds a value of it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from planner.ir.tables import column_label


class Kind(StrEnum):
    NULL = "NULL"
    UNKNOWN = "unknown"  # a column of a table that is not declared
    LITERAL = "literal"  # quoted text that takes its type from its place
    BOOL = "boolean"
    INT = "integer"
    FLOAT = "float"
    DECIMAL = "decimal"
    TEXT = "text"
    ENUM = "enum"  # held as its label
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INSTANT = "instant"  # a timestamp with a zone, held as a plain one in UTC
    INTERVAL = "interval"
    JSON = "json"
    UUID = "uuid"
    ARRAY = "array"
    MAP = "map"
    TUPLE = "tuple"
    OTHER = "other"  # a stored type that can only be passed along
    # The rest are arguments that are no values.
    STAR = "*"
    TYPE = "type"
    LAMBDA = "lambda"
    ROWS = "subquery"


class Finite(IntEnum):
    """Whether a float can be infinite or NaN."""

    ALWAYS = 0
    IF_STORED_SO = 1
    NOT_ALWAYS = 2


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    name: str = ""
    """Tells apart types that the other fields do not, such as `json` and `jsonb`."""
    bits: int = 0
    signed: bool = True
    precision: int = 0
    scale: int = 0
    """The digits after the point, of a decimal or of a time's seconds."""
    zone: str = ""
    labels: tuple[tuple[str, int], ...] = ()
    """An enum's, with their numbers, in ascending order."""
    parts: tuple[Type, ...] = ()
    names: tuple[str, ...] = ()
    """Of a tuple's parts."""
    nullable: bool = False
    finite: Finite = field(default=Finite.ALWAYS, compare=False)
    bounds: tuple[int, int] | None = field(default=None, compare=False)
    """Of an integer, where they are known to be narrower than its bits."""

    def or_null(self, nullable: bool = True) -> Type:
        return replace(self, nullable=nullable)

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer's type."""
        half = 1 << (self.bits - 1)
        return (-half, half - 1) if self.signed else (0, 2 * half - 1)


NULL = Type(Kind.NULL, nullable=True)
UNKNOWN = Type(Kind.UNKNOWN)
BOOL = Type(Kind.BOOL)
TEXT = Type(Kind.TEXT)
DATE = Type(Kind.DATE)
DOUBLE = Type(Kind.FLOAT, bits=64)

_INTEGERS = {8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT", 128: "HUGEINT"}
_HELD = {
    Kind.NULL: "INTEGER",
    Kind.UNKNOWN: "DOUBLE",
    Kind.BOOL: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.INTERVAL: "INTERVAL",
    Kind.JSON: "JSON",
    Kind.UUID: "UUID",
    **dict.fromkeys((Kind.LITERAL, Kind.TEXT, Kind.ENUM, Kind.OTHER), "TEXT"),
    **dict.fromkeys((Kind.TIMESTAMP, Kind.INSTANT), "TIMESTAMP"),
}
_STORED = {
    **{name: Type(Kind.INT, bits=bits) for bits, name in _INTEGERS.items()},
    **{f"U{name}": Type(Kind.INT, bits=bits, signed=False) for bits, name in _INTEGERS.items()},
    **{
        name: Type(kind)
        for kind, name in _HELD.items()
        if name not in ("TEXT", "INTEGER", "DOUBLE")
    },
    **dict.fromkeys(("REAL", "FLOAT"), Type(Kind.FLOAT, bits=32, finite=Finite.IF_STORED_SO)),
    **dict.fromkeys(("TEXT", "VARCHAR"), TEXT),
    "INT": Type(Kind.INT, bits=32),
    "DOUBLE": Type(Kind.FLOAT, bits=64, finite=Finite.IF_STORED_SO),
    "TIMESTAMP": Type(Kind.TIMESTAMP, scale=6),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"), Type(Kind.INSTANT, scale=6)),
}
_PIECE = re.compile(r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|[^'"(),]+|.""", re.DOTALL)


def held(type_: Type) -> str:
    """DuckDB's type for it. An integer may also be held in a wider one.

    >>> held(Type(Kind.ARRAY, parts=(Type(Kind.INT, bits=16, signed=False),)))
    'USMALLINT[]'
    """
    match type_.kind:
        case Kind.INT:
            return "U" * (not type_.signed) + _INTEGERS[type_.bits]
        case Kind.FLOAT:
            return "REAL" if type_.bits == 32 else "DOUBLE"
        case Kind.DECIMAL:
            return f"DECIMAL({type_.precision}, {type_.scale})"
        case Kind.ARRAY:
            return f"{held(type_.parts[0])}[]"
        case Kind.MAP:
            return f"MAP({', '.join(map(held, type_.parts))})"
        case Kind.TUPLE:
            names = type_.names or [f"f{n + 1}" for n in range(len(type_.parts))]
            fields = zip(map(column_label, names), map(held, type_.parts), strict=True)
            return f"STRUCT({', '.join(map(' '.join, fields))})"
        case _:
            return _HELD[type_.kind]


def stored_type(spelled: str) -> Type:
    """The type of a column, from DuckDB's name for it."""
    if spelled.endswith("[]"):
        return Type(Kind.ARRAY, parts=(stored_type(spelled[:-2]),))
    name, arguments = split_type(spelled)
    match name.upper(), arguments:
        case "DECIMAL", [precision, *scale]:
            return Type(Kind.DECIMAL, precision=int(precision), scale=int(scale[0] if scale else 0))
        case "MAP", [_, _]:
            return Type(Kind.MAP, parts=tuple(map(stored_type, arguments)))
        case "STRUCT", _:
            fields = [re.split(r'^("(?:[^"]|"")*"|\S+) ', field)[1:] for field in arguments]
            names = tuple(name.strip('"').replace('""', '"') for name, _ in fields)
            return Type(Kind.TUPLE, parts=tuple(stored_type(t) for _, t in fields), names=names)
        case _:
            return _STORED.get(name.upper()) or Type(Kind.OTHER, spelled)


def split_type(written: str) -> tuple[str, list[str]]:
    """A type's words, and what its parentheses list.

    >>> split_type("Map(String, Decimal(9, 2))"), split_type("timestamp(3)  with time zone")
    (('Map', ['String', 'Decimal(9, 2)']), ('timestamp with time zone', ['3']))
    """
    words, arguments, depth = "", [""], 0
    for piece in _PIECE.findall(written):
        depth -= piece == ")"
        if not depth:
            words += " " if piece in "()" else piece
        elif depth == 1 and piece == ",":
            arguments.append("")
        else:
            arguments[-1] += piece
        depth += piece == "("
    return " ".join(words.split()), [text.strip() for text in arguments if text.strip()]
