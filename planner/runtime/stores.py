"""What outlives an evaluation: panes, and kept steps."""

import sys
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from planner.arrays import Ints
from planner.errors import InvariantError
from planner.runtime.accumulators import Declared, Exact
from planner.runtime.chunks import CHUNK_PARTS, Chunks
from planner.runtime.labels import Labels
from planner.runtime.values import Scalar, States, Vector

Kept = TypeVar("Kept", Scalar, Vector, States)


class Store(Generic[Kept]):
    """Panes (`States`) or kept steps. A series goes when its last step is evicted.

    It starts from a first value, which may have no steps.
    """

    def __init__(self, first: Kept) -> None:
        self._chunks: Chunks[Kept] = Chunks(first.between(0, 0), depth=CHUNK_PARTS)
        # A merged sketch may be as large as its parts together, and a merged heap forgets keys.
        self._has_totals = isinstance(first, States) and isinstance(first.state, Exact | Declared)
        self._times: Ints = first.times[:0]
        self._evicted: int | None = None
        self._newest: int | None = None
        """The last step appended, even if it has been evicted."""
        self.append(first)

    def append(self, steps: Kept) -> None:
        if not len(steps.times):
            return
        if self._newest is not None and steps.times[0] <= self._newest:
            raise InvariantError("runtime", f"the step at {steps.times[0]}ms is kept out of order")
        self._chunks.append(steps)
        self._times, self._newest = np.concatenate([self._times, steps.times]), int(steps.times[-1])

    def evict(self, before: int) -> None:
        """Forget the steps earlier than `before`."""
        if old := int(self._times.searchsorted(before)):
            self._evicted, self._times = int(self._times[old - 1]), self._times[old:]
            self._chunks.drop(self._evicted)

    def read(self, after: int, until: int, merged: tuple[int, int] | None = None) -> Kept:
        """The steps in (after, until]. To reach an evicted one means that retention is wrong.

        A reader that only merges all the panes in (start, end] can give that as `merged`. Runs of
        them may then come as one, merged already, which spares a long window most of its work.
        """
        if self._evicted is not None and after < min(self._evicted, until):
            raise InvariantError("runtime", f"the step at {self._evicted}ms is read after eviction")
        if merged and self._has_totals:
            return self._chunks.read_totals(after, until, merged, _total)
        return self._chunks.read(after, until)

    @property
    def nbytes(self) -> int:
        """The size of the values and states held, without their labels."""
        return self._chunks.nbytes

    @property
    def label_bytes(self) -> int:
        """The size of its label sets and the lists of them, without the text that all share."""
        lists: dict[int, tuple[Labels, ...]] = {}
        for part in self._chunks.parts:
            labels = getattr(part, "labels", ())  # A scalar has none.
            lists[id(labels)] = labels
        held = [*lists.values(), *set(chain.from_iterable(lists.values()))]
        return sum(sys.getsizeof(each) for each in held)


def _total(panes: Kept) -> Kept:
    """One pane for them all, at the time of the last."""
    assert isinstance(panes, States)
    with np.errstate(all="ignore"):
        return panes.merged(panes.times[-1:])
