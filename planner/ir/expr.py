"""Expressions: an operator over input expressions. Equal ones are one memo group."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from operator import attrgetter
from threading import Lock
from typing import TypeVar
from weakref import WeakValueDictionary

from planner.ir.operator import Operator


class ValueType(StrEnum):
    STREAM = "stream"
    MATRIX = "matrix"
    VECTOR = "vector"
    SCALAR = "scalar"
    STRING = "string"
    TABLE = "table"
    STATE = "state"
    STORE = "store"


@dataclass(frozen=True, slots=True, weakref_slot=True, init=False, eq=False, repr=False)
class Expr:
    """A result, identified by its operator and inputs. Equal ones are the same object.

    Identity is a digest. That keeps it flat however deep the expression is, and it tells 0.0 from
    -0.0 while letting NaN equal NaN. Numeric literals must be floats, never ints.
    """

    operator: Operator
    inputs: tuple[Expr, ...]

    key: bytes = field(init=False)
    text: str = field(init=False)
    type: ValueType = field(init=False)
    reads_data: bool = field(init=False)
    settled: bool = field(init=False)
    """Whether the value at a step is final at that step, and the same in every evaluation."""
    folds: bool = field(init=False)
    """Whether it, or anything beneath it, is an aggregation or a window."""

    def __new__(cls, operator: Operator, inputs: tuple[Expr, ...] = ()) -> Expr:
        identity = _SPELLED.get(operator) or _spell(operator)
        for operand in inputs:
            identity += operand.key
        key = blake2b(identity, digest_size=16).digest()
        if known := _ALIVE.get(key):
            return known
        new = object.__new__(cls)
        reads_data, settled, folds = operator.reads_data, operator.settles, operator.folds
        for operand in inputs:
            reads_data, folds = reads_data or operand.reads_data, folds or operand.folds
            settled = settled and operand.settled
        put = object.__setattr__
        put(new, "operator", operator)
        put(new, "inputs", inputs)
        put(new, "key", key)
        put(new, "text", operator.text(inputs))
        put(new, "type", operator.result_type(inputs))
        put(new, "reads_data", reads_data)
        put(new, "settled", settled)
        put(new, "folds", folds)
        with _INTERNING:  # Or two threads could each make their own.
            return _ALIVE.setdefault(key, new)

    def __reduce__(self) -> tuple[object, ...]:
        return Expr, (self.operator, self.inputs)

    def __repr__(self) -> str:
        return f"<{self.type} {self.text}>"


_ALIVE: WeakValueDictionary[bytes, Expr] = WeakValueDictionary()
_INTERNING = Lock()
_INPUTS = attrgetter("inputs")
_SPELLED: dict[Operator, bytes] = {}
_MOST_SPELLED = 20_000


def _spell(operator: Operator) -> bytes:
    spelled = ascii(operator).encode()
    if b"0.0" not in spelled:  # As a key, it would be equal to -0.0.
        if len(_SPELLED) >= _MOST_SPELLED:
            _SPELLED.clear()
        _SPELLED[operator] = spelled
    return spelled


T = TypeVar("T", bound=Hashable)


def postorder(
    roots: Iterable[T], inputs: Callable[[T], Iterable[T]], known: Container[T] = ()
) -> Iterator[T]:
    """Each item reachable from `roots` once, after its inputs, stopping at `known` ones.

    It keeps its own stack, since a long operator chain is deeper than Python's.
    """
    seen: set[T] = set()
    stack: list[tuple[T | None, Iterator[T]]] = [(None, iter(roots))]
    while stack:
        item, rest = stack[-1]
        for below in rest:
            if below not in seen and below not in known:
                seen.add(below)
                stack.append((below, iter(inputs(below))))
                break
        else:
            stack.pop()
            if item is not None:
                yield item


def walk(*roots: Expr, known: Container[Expr] = ()) -> Iterator[Expr]:
    """Each distinct subexpression once, inputs first."""
    return postorder(roots, _INPUTS, known)
