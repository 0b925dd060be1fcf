"""Operators over values, where a literal becomes an argument and an expression an input."""

from collections.abc import Sequence
from typing import TypeAlias

from planner import operators as op
from planner.functions import BINARY_OPERATORS
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import Matching
from planner.ir.time import SECOND

Value: TypeAlias = Expr | float | str

_ONE_TO_ONE = Matching()


def split(values: Sequence[Value]) -> tuple[tuple[op.Argument, ...], tuple[Expr, ...]]:
    """An operator's arguments and its inputs."""
    arguments = tuple(None if isinstance(value, Expr) else value for value in values)
    return arguments, tuple(value for value in values if isinstance(value, Expr))


def call(name: str, *values: Value) -> Expr:
    arguments, inputs = split(values)
    return Expr(op.Function(name, arguments), inputs)


def fold(name: str, left: float, right: float) -> float:
    """A binary operator on two constants.

    >>> fold("/", -1.0, 0.0), fold("%", -7.0, 2.0), fold(">", 2.0, 1.0)
    (-inf, -1.0, 1.0)
    """
    constant = BINARY_OPERATORS[name].constant
    assert constant is not None, "the parser allows no set operator on scalars"
    return float(constant(left, right))


def operate(
    name: str,
    left: Value,
    right: Value,
    matching: Matching = _ONE_TO_ONE,
    returns_bool: bool = False,
) -> Value:
    """A binary operator. `matching` counts only between two vectors."""
    if isinstance(left, float) and isinstance(right, float):
        return fold(name, left, right)
    (first, second), inputs = split([left, right])
    vectors = sum(operand.type is ValueType.VECTOR for operand in inputs)
    operator = op.Binary(name, (first, second), matching if vectors == 2 else None, returns_bool)
    return Expr(operator, inputs)


def earlier(seconds: Value, milliseconds: int) -> Value:
    return operate("-", seconds, milliseconds / SECOND) if milliseconds else seconds
