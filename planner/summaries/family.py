"""What the planner must know of a sketch family."""

from collections.abc import Callable
from dataclasses import dataclass

from planner.ir.deployment import UnitCosts
from planner.ir.operators import Operator
from planner.ir.plan import Size
from planner.ir.target import Metric

LISTED_ERRORS = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
"""Every family has one size for each of these."""


@dataclass(frozen=True, slots=True)
class Family:
    """Functions here take a size's `parameter` first."""

    name: str
    summary: str
    answers: Callable[[Operator], bool]
    parameters: tuple[float, ...]
    """From the smallest sketch to the largest."""
    spell: Callable[[float], str]

    metric: Metric
    error: Callable[[float, float], float]
    """The error that holds except with the given probability."""
    bounds: str
    """What that error is the error of."""
    random: bool
    needs_non_negative: bool

    items: Callable[[float, float], float]
    """How many items a sketch holds after that many values."""
    item_bytes: int
    update_cost: Callable[[UnitCosts], float]
    sorts_to_read: bool

    @property
    def sizes(self) -> tuple[Size, ...]:
        return tuple(Size(self.name, parameter) for parameter in self.parameters)
