"""What a sketch family is: all that planning, running and checking ask of one."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from inspect import isclass
from typing import TypeAlias, get_args

from planner.analysis.statistics import frequency_of, state_of, top_count
from planner.functions.frequency import Frequency
from planner.ir.deployment import UnitCosts
from planner.ir.expr import Expr
from planner.ir.plan import Size
from planner.ir.selection import ONE_GROUP
from planner.ir.target import ErrorKind
from planner.operators import Aggregate, Operator, Sketch, SummaryAgg
from planner.sketches.frequencies import FrequencySketch, GroupedSketch
from planner.sketches.quantiles import QuantileSketch
from planner.sketches.top_k import TopKSketch

LISTED_ERRORS = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
"""A family with a guarantee has one size for each of these that it can reach."""
LISTED_FAILURE = 0.01
"""The δ at which a random family's sizes reach those errors."""

SketchKind: TypeAlias = QuantileSketch | FrequencySketch | GroupedSketch | TopKSketch
"""The interfaces through which the runtime fills and reads a sketch."""
ErrorBound: TypeAlias = Callable[[float, float], float]
"""From a size's parameter and a probability, the error that holds except with that probability."""


def listed_sizes(error: ErrorBound, possible: range) -> tuple[int, ...]:
    """The least parameter for each listed error, or the largest where none reaches it.

    >>> listed_sizes(lambda parameter, _: 1 / parameter, range(1, 300))
    (10, 20, 50, 100, 200, 299)
    """
    places = (
        bisect_left(possible, -wanted, key=lambda parameter: -error(parameter, LISTED_FAILURE))
        for wanted in LISTED_ERRORS
    )
    return tuple(dict.fromkeys(possible[min(place, len(possible) - 1)] for place in places))


@dataclass(frozen=True, slots=True)
class Contents:
    """What one sketch has seen."""

    values: float
    distinct: float
    """How many of those differ. Equal values of different groups do. For a top-k, how many keys."""
    groups: float = 1.0


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Family:
    """`error` and `items` take a size's `parameter` first."""

    name: str
    summary: str
    sketch: type[SketchKind]
    """Its state: how it is filled, merged and read, and so which statistics it answers."""
    parameters: tuple[float, ...]
    """From the smallest sketch to the largest."""
    format: Callable[[Size], str]

    metric: ErrorKind
    error: ErrorBound | Mapping[Frequency, ErrorBound]
    """One bound for all that the family answers, or one for each statistic that has any. The
    probability is not 0 if `random`."""
    bounds: str
    """What that error is the error of."""
    random: bool
    needs_non_negative: bool = False

    items: Callable[[float, Contents], float]
    """How many items a sketch holds."""
    item_bytes: int
    update_cost: Callable[[UnitCosts], float]
    """Of adding one value, in the deployment's prices."""
    sorts_to_read: bool = False
    most_groups: Callable[[float], float] | None = None
    """For a `GroupedSketch`: how many groups a size can usefully tell apart."""

    def __post_init__(self) -> None:
        for problem in self._problems():
            raise ValueError(f"the sketch family {self.name} {problem}")

    def _problems(self) -> Iterator[str]:
        if not (isclass(self.sketch) and issubclass(self.sketch, SketchKind)):
            kinds = ", ".join(kind.__name__ for kind in get_args(SketchKind))
            yield f"needs a `sketch` that is a subclass of one of {kinds}"
        if missing := sorted(self.sketch.__abstractmethods__):
            yield f"has a `sketch` that lacks {', '.join(missing)}"
        if self.metric not in self.sketch.metrics:
            yield f"has the metric {self.metric}; it may have {' or '.join(self.sketch.metrics)}"
        if issubclass(self.sketch, GroupedSketch) != (self.most_groups is not None):
            yield "must give `most_groups` if its sketch is a GroupedSketch, and only then"
        if not self.parameters or len(set(self.parameters)) < len(self.parameters):
            yield "needs `parameters` that differ, from the smallest sketch to the largest"
        for bound in self.error.values() if isinstance(self.error, Mapping) else [self.error]:
            errors = [bound(parameter, LISTED_FAILURE) for parameter in self.parameters]
            if errors != sorted(errors, reverse=True):
                yield "has an `error` that rises along `parameters`. List the smallest first"

    def __repr__(self) -> str:
        return f"<Family {self.name}>"

    def answers(self, statistic: Operator) -> bool:
        return self.sketch.answers(statistic)

    @property
    def has_heap(self) -> bool:
        return issubclass(self.sketch, TopKSketch)

    def bound(self, statistic: Operator) -> ErrorBound | None:
        """None where no bound can be defended."""
        if not isinstance(self.error, Mapping):
            return self.error
        frequency = frequency_of(statistic)
        return self.error.get(frequency) if frequency else None

    def state(self, statistic: Expr) -> Expr:
        """The state from which the statistic is read."""
        if self.most_groups is None:
            return state_of(statistic, Sketch(self.name))
        assert isinstance(statistic.operator, Aggregate)
        sketch = Sketch(self.name, statistic.operator.grouping)
        return Expr(SummaryAgg(sketch, ONE_GROUP), statistic.inputs)

    def sizes(self, statistic: Operator) -> tuple[Size, ...]:
        """A heap has room for twice k, since a key may be large overall and in no one pane."""
        heap = 2 * self.least_heap(statistic)
        return tuple(Size(self.name, parameter, heap) for parameter in self.parameters)

    def least_heap(self, statistic: Operator) -> int:
        return (top_count(statistic) or 0) if self.has_heap else 0
