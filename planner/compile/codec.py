"""Frozen values as strict JSON, and back, by their type annotations alone.

A dataclass is an object. Where several types could stand, it is wrapped in its wire name, and
so is a float that JSON cannot hold. A field is left out if it is empty and empty by default.

>>> from planner import operators as op
>>> encode(op.Function("clamp", (None, -0.0, 2.0)), op.Operator)
{'Function': {'name': 'clamp', 'arguments': [None, {'float': '-0.0'}, 2]}}
"""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from math import isfinite
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from planner.errors import InputError
from planner.functions import ACCUMULATORS
from planner.ir.facts import Column
from planner.ir.operator import OPERATORS
from planner.ir.wire import wire_name
from planner.operators import Accumulator, Operator

MAX_INTEGER = 2**63

_SPECIAL_FLOATS = ("nan", "inf", "-inf", "-0.0")
_WORDS = {NoneType: "null", bool: "true or false", int: "a whole number", float: "a number"}


def plain_number(number: float) -> float:
    """One form for each number, since JSON tools feel free to turn 1.0 into 1."""
    return int(number) if abs(number) <= MAX_INTEGER and number == int(number) else number


def encode(value: Any, hint: Any) -> Any:
    members = _members(hint)
    kind: type = type(value)
    if isinstance(value, Accumulator):
        return value.name
    if is_dataclass(value):
        body = {
            field.name: encode(held, _hints(kind)[field.name])
            for field in fields(value)
            for held in [getattr(value, field.name)]
            if held or repr(held) != repr(field.default)
        }
        return {wire_name(kind): body} if _tagged(members) else body
    if isinstance(value, Mapping):
        keys, values = get_args(mapping := _container(members, Mapping))
        if _is_object(mapping):
            return {key: encode(value[key], values) for key in sorted(value)}
        pairs = ([encode(key, keys), encode(item, values)] for key, item in value.items())
        return list(pairs) if values is Column else sorted(pairs, key=json.dumps)
    if isinstance(value, frozenset):
        (item,) = get_args(_container(members, frozenset))
        return sorted((encode(element, item) for element in value), key=json.dumps)
    if isinstance(value, tuple):
        return list(map(encode, value, _items(_container(members, tuple), len(value))))
    if isinstance(value, float):
        special = not isfinite(value) or repr(value) == "-0.0"
        return {"float": repr(value)} if special else plain_number(value)
    return value.value if isinstance(value, Enum) else value


def decode(data: Any, hint: Any, where: str) -> Any:
    """The value of type `hint` that `data` encodes. `where` is its path, for messages."""
    members = _members(hint)
    tagged = _tagged(members)
    for member in members:
        origin = get_origin(member)
        if member is Accumulator:
            if isinstance(data, str) and data in ACCUMULATORS:
                return ACCUMULATORS[data]
        elif is_dataclass(member) and isinstance(member, type) and isinstance(data, dict):
            if not tagged:
                return _record(data, member, where)
            if data.keys() == {name := wire_name(member)}:
                return decode(data[name], member, f"{where}.{name}")
        elif _is_object(member):
            if isinstance(data, dict):
                values = get_args(member)[1]
                return {key: decode(item, values, f"{where}.{key}") for key, item in data.items()}
        elif origin is not None:
            if isinstance(data, list):
                return _collection(data, member, where)
        elif (value := _scalar(data, member)) is not MISSING:
            return value
    expected = " or ".join(dict.fromkeys(_word(member, tagged) for member in members))
    raise InputError(f"{where} is {json.dumps(data)[:60]}, and must be {expected}")


def _record(data: dict[str, Any], kind: type, where: str) -> object:
    hints, inside = _hints(kind), f"{where}." if where else ""
    if unknown := data.keys() - hints.keys():
        raise InputError(f"{inside}{min(unknown)[:60]} is an unknown key")
    for field in fields(kind):
        if field.name not in data and field.default is field.default_factory is MISSING:
            raise InputError(f"{inside}{field.name} is missing")
    values = {name: decode(item, hints[name], inside + name) for name, item in data.items()}
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except ZeroDivisionError:
        raise InputError(f"{where} has an interval of zero") from None


def _collection(data: list[Any], hint: Any, where: str) -> object:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Mapping:
        return dict(decode(data, tuple[tuple[*arguments], ...], where))  # type: ignore[valid-type]
    items = _items(hint, len(data)) if origin is tuple else arguments * len(data)
    if len(items) != len(data):
        raise InputError(f"{where} has {len(data)} items, and must have {len(items)}")
    return origin(decode(item, items[n], f"{where}[{n}]") for n, item in enumerate(data))


def _scalar(data: Any, kind: type) -> object:
    if issubclass(kind, Enum):
        return next((member for member in kind if member.value == data), MISSING)
    if kind is float and data in [{"float": text} for text in _SPECIAL_FLOATS]:
        return float(data["float"])
    if kind is float and type(data) is int:
        return float(data)
    return data if type(data) is kind else MISSING


def _word(hint: Any, tagged: bool) -> str:
    if hint is Accumulator:
        return " or ".join(map(json.dumps, ACCUMULATORS))
    if is_dataclass(hint) and isinstance(hint, type):
        return wire_name(hint) if tagged else "an object"
    if get_origin(hint) is not None:
        return "an object" if _is_object(hint) else "a list"
    if issubclass(hint, Enum):
        return " or ".join(json.dumps(member.value) for member in hint)
    return _WORDS.get(hint, "text")


def _is_object(hint: Any) -> bool:
    """A table's columns are a list of pairs, since their order decides what `SELECT *` means."""
    return get_origin(hint) is Mapping and get_args(hint)[0] is str and Column not in get_args(hint)


def _members(hint: Any) -> tuple[Any, ...]:
    if hint is Operator:
        return tuple(OPERATORS.values())
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _tagged(members: tuple[Any, ...]) -> bool:
    return len(members) - (NoneType in members) > 1


def _container(members: tuple[Any, ...], origin: type) -> Any:
    return next(member for member in members if get_origin(member) is origin)


def _items(hint: Any, length: int) -> tuple[Any, ...]:
    """The type of each item of a tuple."""
    arguments = get_args(hint)
    return arguments[:1] * length if arguments[-1] is ... else arguments


@cache
def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}
