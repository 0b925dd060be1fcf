"""What functions take."""

from dataclasses import dataclass
from typing import TypeAlias

from planner.ir.expr import ValueType

Argument: TypeAlias = float | str | None
"""A literal, or None for a place that the operator's next input fills."""
Arguments: TypeAlias = tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    types: tuple[ValueType, ...]
    """A scalar may be a literal or computed. A string is always a literal."""
    examples: tuple[float | str, ...] = ()
    """Literals that make sense here, for whatever draws queries."""


def number(name: str, *examples: float) -> Parameter:
    return Parameter(name, (ValueType.SCALAR,), examples)


def string(name: str, *examples: str) -> Parameter:
    return Parameter(name, (ValueType.STRING,), examples)


VECTOR = Parameter("vector", (ValueType.VECTOR,))
OPERAND = Parameter("value", (ValueType.VECTOR, ValueType.SCALAR), (2.0, 0.5, 0.0, -3.0))
RANGE = Parameter("range", (ValueType.MATRIX,))
COUNTERS = Parameter("counters", (ValueType.MATRIX,))
"""A range, of which a metric that is read directly is taken to be a counter."""
BUCKETS = Parameter("buckets", (ValueType.VECTOR,))
"""Classic histograms: counts that rise with the label `le`."""
MATCHERS = Parameter("{matchers}", (ValueType.VECTOR,))
"""A bare selector, and no other expression."""
ROWS = Parameter("rows", (ValueType.MATRIX,))
"""A range of a table's rows, all of which count. Only SQL can write one."""
GROUPED = Parameter("vector", (ValueType.VECTOR, ValueType.MATRIX))
"""A vector, or `ROWS`."""

NUMBER = number("number", 2.0, 0.5, 0.0, -3.0)
PHI = number("φ", 0.5, 0.9, 0.99, 0.0, 1.0)
LABEL = string("label", "job", "instance")
NEW_LABEL = string("target", "new", "job")
