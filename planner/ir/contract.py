"""Error contracts. Error passes through an operator only where its contract says so."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from planner.ir.expr import ValueType
from planner.ir.target import ErrorKind

if TYPE_CHECKING:
    from planner.ir.operator import Shapes
    from planner.ir.plan import Computation

NO_ERROR = frozenset[ErrorKind]()
ANY_ERROR = frozenset(ErrorKind)
_RELATIVE = frozenset({ErrorKind.RELATIVE})
_SAME_SERIES = ANY_ERROR - {ErrorKind.FREQUENCY}
"""For where it matters which series are there. A top-k sketch may report the wrong ones."""


@dataclass(frozen=True, slots=True)
class Contract:
    carries: tuple[frozenset[ErrorKind], ...]
    """For each input, the metrics whose error survives. Any other input must be exact."""
    adds: bool = False
    """Whether the inputs' errors add. Otherwise the larger one holds."""
    divisor: int | None = None
    """The input whose error is turned upside down."""
    exclusive: bool = False
    """Whether each output value comes from one input alone."""
    fan_in: float = 1.0
    """How many values of an input can spoil one output value."""


class Carries(Enum):
    """The usual contracts, by what an operator does to values."""

    NOTHING = auto()  # its inputs must be exact
    ANY = auto()  # it leaves values as they are
    RELATIVE = auto()  # it changes only their sign
    PRODUCT = auto()
    RATIO = auto()  # of which the last input is the divisor
    SUM = auto()  # of two values
    LEFT = auto()  # it passes on the left side's values, and the right side picks which
    EITHER = auto()  # it passes on the left side's values, or else the right side's
    ONE_OF_MANY = auto()  # it passes on one value of a window, picked by its time
    EXTREME = auto()  # of a window or a group
    TOTAL = auto()  # the sum or the mean of a window or a group

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        count = len(node.operands)
        match self:
            case Carries.ANY:
                return Contract((ANY_ERROR,) * count)
            case Carries.RELATIVE:
                return Contract((_RELATIVE,) * count)
            case Carries.PRODUCT:
                return Contract((_RELATIVE,) * count, adds=True)
            case Carries.RATIO:
                return Contract((_RELATIVE,) * count, adds=True, divisor=count - 1)
            case Carries.SUM:
                signed = not shapes.shape(node.result).non_negative
                return Contract((NO_ERROR if signed else _RELATIVE,) * count)
            case Carries.LEFT:
                return Contract((ANY_ERROR, NO_ERROR))
            case Carries.EITHER:
                return Contract((_SAME_SERIES, ANY_ERROR))
            case Carries.ONE_OF_MANY:
                return Contract((_SAME_SERIES,) * count, exclusive=True)
            case Carries.EXTREME:
                if node.result.type is ValueType.STORE:
                    return Contract((_RELATIVE,))  # The merge counts the whole window's values.
                return Contract((_RELATIVE,) * count, fan_in=shapes.values_folded(node.result))
            case Carries.TOTAL:
                signed = not all(shapes.shape(operand).non_negative for operand in node.operands)
                return (Carries.NOTHING if signed else Carries.EXTREME).contract(node, shapes)
            case Carries.NOTHING:
                return Contract((NO_ERROR,) * count)
