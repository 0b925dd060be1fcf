"""What the planner must know of a sketch family."""

from collections.abc import Callable
from dataclasses import dataclass

from planner.ir.deployment import UnitCosts
from planner.ir.operators import Operator
from planner.ir.plan import Size
from planner.ir.statistics import top_count
from planner.ir.target import Metric

LISTED_ERRORS = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
"""Every family has one size for each of these."""


@dataclass(frozen=True, slots=True)
class Family:
    """`error` and `items` take a size's `parameter` first."""

    name: str
    summary: str
    answers: Callable[[Operator], bool]
    parameters: tuple[float, ...]
    """From the smallest sketch to the largest."""
    spell: Callable[[Size], str]

    metric: Metric
    error: Callable[[float, float], float]
    """The error that holds except with the given probability, which is not 0 if `random`."""
    bounds: str
    """What that error is the error of."""
    random: bool
    needs_non_negative: bool

    items: Callable[[float, float], float]
    """How many items a sketch holds after that many values."""
    item_bytes: int
    update_cost: Callable[[UnitCosts], float]
    sorts_to_read: bool
    has_heap: bool = False

    def sizes(self, statistic: Operator) -> tuple[Size, ...]:
        """A heap has room for twice k, since a key may be large overall and in no one pane."""
        heap = 2 * self.least_heap(statistic)
        return tuple(Size(self.name, parameter, heap) for parameter in self.parameters)

    def least_heap(self, statistic: Operator) -> int:
        return (top_count(statistic) or 0) if self.has_heap else 0
