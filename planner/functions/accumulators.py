"""Exact states of constant size, which merge. With one, a statistic can be planned on panes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from planner.ir.contract import Carries
from planner.ir.lazy import Lazy

_STATES = "planner.runtime.accumulators"


@dataclass(frozen=True, eq=False)
class Accumulator:
    name: str
    """Its wire name."""
    fields: int
    """How many numbers one state holds, which is what it is charged for."""
    carries: Carries
    """A statistic has this contract whether or not a plan goes through its accumulator."""
    build: Callable[..., Any]
    """From `Segments`, the runtime's `Exact` with a state for each."""
    sees_markers: bool = False
    """Whether a staleness marker counts as a sample."""

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        """Expressions' keys are digests of this."""
        return f"<Accumulator.{self.name.upper()}: {self.name!r}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy("planner.functions", "ACCUMULATORS.get"), (self.name,)


def accumulator(
    name: str,
    *,
    start: Mapping[str, Callable[[Any, Any], Any]],
    merge: Callable[[Any, Any], Mapping[str, Any]],
    carries: Carries,
) -> Accumulator:
    """An accumulator whose fields are floats. Both functions work on NumPy arrays of states.

    `start` gives each field of one sample's state, from its time in milliseconds and its value.
    `merge` gives the fields of an earlier and a later state together, and must be associative.
    """
    build = partial(Lazy(_STATES, "declared"), start, merge, name=name)
    return Accumulator(name, len(start), carries, build)


def _tuned(kind: str) -> Lazy:
    """These have classes of their own, for speed or for precision."""
    return Lazy(_STATES, f"{kind}.build")


SUM = Accumulator("sum", 1, Carries.TOTAL, _tuned("Sum"))
COUNT = Accumulator("count", 1, Carries.NOTHING, _tuned("Count"))
MIN = Accumulator("min", 1, Carries.EXTREME, _tuned("Min"))
MAX = Accumulator("max", 1, Carries.EXTREME, _tuned("Max"))
AVG = Accumulator("avg", 2, Carries.TOTAL, _tuned("Average"))
VARIANCE = Accumulator("variance", 3, Carries.NOTHING, _tuned("Variance"))
LAST = Accumulator("last", 2, Carries.ONE_OF_MANY, _tuned("Last"))
LATEST = Accumulator("latest", 2, Carries.NOTHING, _tuned("Last"), sees_markers=True)
LAST_TWO = Accumulator("last_two", 4, Carries.NOTHING, _tuned("LastTwo"))
COUNTER = Accumulator("counter", 6, Carries.NOTHING, _tuned("Counter"))
CHANGES = Accumulator("changes", 4, Carries.NOTHING, _tuned("Changes"))
REGRESSION = Accumulator("regression", 5, Carries.NOTHING, _tuned("Regression"))
