"""Sketches of the keys with the largest total weights."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from planner.analysis.statistics import top_count
from planner.arrays import Floats, Ints
from planner.ir.plan import Size
from planner.ir.target import ErrorKind
from planner.operators import Aggregate, Operator
from planner.sketches.hashing import Key
from planner.sketches.state import State

HEAP_ENTRY_BYTES = 16
"""An estimate and a reference to its labels."""
MAX_K = 10_000


class TopKSketch(State):
    """Many sketches, each of which remembers `size.heap` keys."""

    metrics: ClassVar = (ErrorKind.FREQUENCY,)

    @classmethod
    def answers(cls, statistic: Operator) -> bool:
        is_top = isinstance(statistic, Aggregate) and statistic.name == "topk"
        return is_top and 1 <= (top_count(statistic) or 0) <= MAX_K

    @classmethod
    def prepare(cls, size: Size, keys: Sequence[Key]) -> Any:
        """What `build` is given as `keys`. It is worked out again only when they change."""
        return keys

    @classmethod
    @abstractmethod
    def build(cls, size: Size, keys: Any, rows: Ints, weights: Floats, lo: Ints, hi: Ints) -> Self:
        """A sketch of each range of weights. `rows` has the place of each one's key in `keys`."""

    @abstractmethod
    def entries(self, most: int | None = None) -> tuple[list[Key], Floats, Ints]:
        """The first keys and estimates of every heap, end to end, and where each heap starts."""
