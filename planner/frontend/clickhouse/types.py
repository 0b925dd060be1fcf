"""As much of ClickHouse's types as tells whether a view can compute a value from every row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import lru_cache


class Family(Flag):
    INTEGER = auto()
    FLOAT = auto()
    DECIMAL = auto()
    STRING = auto()
    FIXED_STRING = auto()
    ENUM = auto()
    DATE = auto()
    TIME = auto()
    ADDRESS = auto()  # an IP address or a UUID
    ARRAY = auto()
    MAP = auto()
    TUPLE = auto()
    NULL = auto()
    OTHER = auto()


BINARY = Family.INTEGER | Family.FLOAT
NUMBER = BINARY | Family.DECIMAL
TEXT = Family.STRING | Family.FIXED_STRING
MOMENT = Family.DATE | Family.TIME
SCALAR = NUMBER | TEXT | MOMENT | Family.ENUM | Family.ADDRESS
ANY_INTEGER = "an integer that only `sources` lists, which has no word for UInt8"


@dataclass(frozen=True, slots=True)
class Type:
    family: Family
    name: str = ""
    """As it was declared, without `Nullable` or `LowCardinality`."""
    bits: int = 64
    signed: bool = True
    digits: int = 0
    """The most that an integer or a decimal has before its point."""
    scale: int = 0
    parts: tuple[Type, ...] = ()
    """An array's element, a map's key and value, or a tuple's fields."""
    nullable: bool = False

    @property
    def is_flag(self) -> bool:
        """Whether it can be a condition."""
        is_byte = (self.family, self.bits, self.signed) == (Family.INTEGER, 8, False)
        return is_byte or self.name == ANY_INTEGER

    @property
    def has_fractions(self) -> bool:
        """Of a time. One that only `sources` lists may be a DateTime64."""
        return self.family is Family.TIME and bool(re.match("(?i)datetime64|timestamp", self.name))

    @property
    def has_floats(self) -> bool:
        is_named = re.search("(?i)float|double|real", self.name)
        inner = (part.has_floats for part in self.parts)
        return self.family is Family.FLOAT or bool(is_named) or any(inner)


def integer(bits: int = 64, *, signed: bool = True) -> Type:
    return Type(Family.INTEGER, bits=bits, signed=signed, digits=len(str(2 ** (bits - signed))))


FLAG, FLOAT, STRING = integer(8, signed=False), Type(Family.FLOAT), Type(Family.STRING)
NULL = Type(Family.NULL, nullable=True)
_PRECISIONS = {32: 9, 64: 18, 128: 38, 256: 76}
_SQL_INTEGERS = {
    "tinyint": 8,
    "smallint": 16,
    "int": 32,
    "integer": 32,
    "bigint": 64,
    "hugeint": 128,
}
_FAMILIES = {
    r"b?float\d*|double.*|real": Family.FLOAT,
    r"string|text|(var)?char.*": Family.STRING,
    r"fixedstring.*": Family.FIXED_STRING,
    r"enum.*": Family.ENUM,
    r"date(32)?": Family.DATE,
    r"datetime.*|timestamp.*": Family.TIME,
    r"uuid|ipv[46]": Family.ADDRESS,
}


@lru_cache(maxsize=1024)
def declared_type(name: str) -> Type:
    """
    >>> found = declared_type("Map(LowCardinality(String), Nullable(Decimal(12, 2)))")
    >>> [(part.family.name, part.digits, part.nullable) for part in found.parts]
    [('STRING', 0, False), ('DECIMAL', 10, True)]
    """
    word, _, inside = name.strip().removesuffix(")").partition("(")
    word, arguments = word.strip().lower(), _split(inside)
    if name.endswith("[]"):
        return Type(Family.ARRAY, name, parts=(declared_type(name[:-2]),))
    if word in ("nullable", "lowcardinality", "simpleaggregatefunction"):
        inner = declared_type(arguments[-1])
        return replace(inner, nullable=inner.nullable or word == "nullable")
    if word in ("array", "map", "tuple"):
        fields = (re.sub(r"^(\w+|`.*?`)\s+(?=[A-Z])", "", field) for field in arguments)
        return Type(Family[word.upper()], name, parts=tuple(map(declared_type, fields)))
    if word in ("bool", "boolean"):
        return FLAG
    if sized := re.fullmatch(r"(u?)int(8|16|32|64|128|256)", word):
        return integer(int(sized[2]), signed=not sized[1])
    if bits := _SQL_INTEGERS.get(word.removeprefix("u")):
        return integer(bits, signed=not word.startswith("u"))
    if sized := re.fullmatch(r"(?:decimal|numeric)(32|64|128|256)?", word):
        numbers = [int(argument) for argument in arguments if argument.isdecimal()]
        given = [_PRECISIONS[int(sized[1])], *numbers] if sized[1] else numbers or [10]
        precision, scale, *_ = *given, 0
        bits = next((bits for bits, most in _PRECISIONS.items() if precision <= most), 256)
        return Type(Family.DECIMAL, name, bits, digits=precision - scale, scale=scale)
    families = (family for pattern, family in _FAMILIES.items() if re.fullmatch(pattern, word))
    return Type(next(families, Family.OTHER), name)


def _split(arguments: str) -> list[str]:
    found, depth = [""], 0
    for token in re.findall(r"'(?:[^'\\]|\\.)*'|.", arguments, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            found.append("")
        else:
            found[-1] += token
    return [argument.strip() for argument in found]


def decimal(operands: Sequence[Type], digits: int, scale: int) -> Type | None:
    """One as wide as the widest decimal among them, if it holds that many digits."""
    bits = max(operand.bits for operand in operands if operand.family is Family.DECIMAL)
    is_exact = all(operand.family in Family.INTEGER | Family.DECIMAL for operand in operands)
    # Int64 holds any 18 digits, and Int128 any 38.
    fits = is_exact and digits + scale <= _PRECISIONS[bits]
    return Type(Family.DECIMAL, bits=bits, digits=digits, scale=scale) if fits else None


def always_casts(value: Type, wanted: Type) -> bool:
    if value.nullable and not wanted.nullable:
        return False
    match wanted.family:
        case Family.STRING:
            return True
        case Family.FLOAT:
            return value.family in NUMBER
        case Family.INTEGER:
            return value.family is Family.INTEGER
        case Family.DECIMAL:
            is_exact = value.family in Family.INTEGER | Family.DECIMAL
            return is_exact and value.digits <= wanted.digits and value.scale <= wanted.scale
        case Family.ARRAY:
            return value.family is Family.ARRAY and always_casts(value.parts[0], wanted.parts[0])
        case _:
            return (value.family, value.name) == (wanted.family, wanted.name)


def common_type(types: Sequence[Type]) -> Type | None:
    """That of a choice between them, if there is one and it holds each of their values."""
    known = [found for found in types if found.family is not Family.NULL]
    families = Family(sum({found.family.value for found in known}))
    if not known or (len(known) < len(types) and families not in SCALAR):
        return None
    if families in NUMBER:
        return _common_number(known, families)
    if families in TEXT:
        return STRING
    if families in Family.ENUM | Family.STRING and families is not Family.ENUM:
        return STRING
    plain = {replace(found, nullable=False) for found in known}
    return plain.pop() if len(plain) == 1 and families is not Family.OTHER else None


def _common_number(types: Sequence[Type], families: Family) -> Type | None:
    digits = max(found.digits for found in types)
    if Family.DECIMAL in families:
        scales = {found.scale for found in types if found.family is Family.DECIMAL}
        return decimal(types, digits, *scales) if len(scales) == 1 else None
    integers = [found for found in types if found.family is Family.INTEGER]
    if Family.FLOAT in families:
        return FLOAT if all(found.bits < 64 for found in integers) else None
    signed = any(found.signed for found in integers)
    bits = max(found.bits * (1 + (signed and not found.signed)) for found in integers)
    is_held = bits <= max(64, *(found.bits for found in integers))
    return Type(Family.INTEGER, bits=bits, signed=signed, digits=digits) if is_held else None
