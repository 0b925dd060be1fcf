"""Count-Min and Count Sketch, each with a heap. The parameter is the width of a row.

Counters hold only finite weights. A key with any other weight stays on the heap with its exact
value, whatever its rank, since that value overrides all that the key gains in a later merge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints, number, offsets_of
from planner.ir.plan import Size
from planner.runtime.labels import Labels
from planner.runtime.series_index import remembered
from planner.runtime.states.hashing import digests
from planner.runtime.states.sparse import Sparse
from planner.sketches.count_sketch_heap import COUNT_SKETCH_HEAP
from planner.sketches.heap import DEPTH, HEAP_ENTRY_BYTES
from planner.sketches.state import State


@dataclass(frozen=True, eq=False)
class Heaps(State):
    size: Size
    counters: NDArray[np.object_]
    """For each sketch, the counters that it has touched, packed."""
    heaps: NDArray[np.object_]
    """For each sketch, pairs of a key and its estimate, in the order of Prometheus's topk."""

    @classmethod
    def build(
        cls, size: Size, keys: Sequence[Labels], rows: Ints, weights: Floats, lo: Ints, hi: Ints
    ) -> Self:
        """A sketch of each range of weights. `rows` has the place of each one's key in `keys`."""
        table = _keys(keys, size)
        seen = Sparse.add_up(table.numbers[rows], weights, lo, hi)
        finite = np.where(np.isfinite(seen.amounts), seen.amounts, 0.0)
        counters = Sparse.add_up(
            table.cells[seen.keys].ravel(),
            (table.signs[seen.keys] * finite[:, None]).ravel(),
            seen.offsets[:-1] * DEPTH,
            seen.offsets[1:] * DEPTH,
        )
        return cls._ranked(size, table, seen, counters)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        keys, estimates, offsets = self.entries()
        table = _Keys(keys, self.size)
        apart = np.where(np.isfinite(estimates), 0.0, estimates)
        seen = Sparse(table.numbers, apart, offsets).merge(lo, hi)
        counters = Sparse.unpack(self.counters.tolist(), np.float64).merge(lo, hi)
        return self._ranked(self.size, table, seen, counters)

    @property
    def nbytes(self) -> int:
        held = sum(map(len, self.counters)) + HEAP_ENTRY_BYTES * sum(map(len, self.heaps))
        return super().nbytes + held

    def entries(self, most: int | None = None) -> tuple[list[Labels], Floats, Ints]:
        """The first keys and estimates of every heap, end to end, and where each heap starts."""
        heaps = [heap[:most] for heap in self.heaps]
        return (
            [key for heap in heaps for key, _ in heap],
            np.array([estimate for heap in heaps for _, estimate in heap], dtype=np.float64),
            offsets_of(np.array([len(heap) for heap in heaps], dtype=np.int64)),
        )

    @classmethod
    def _ranked(cls, size: Size, table: "_Keys", seen: Sparse, counters: Sparse) -> Self:
        """The counters, with the best of the keys `seen`. Only an amount not finite is read."""
        owners = seen.owners
        by_row = table.signs[seen.keys] * counters.look_up(owners[:, None], table.cells[seen.keys])
        # Adding 0 turns the -0 that a sign can leave into 0.
        estimates = np.sort(by_row, axis=1)[:, DEPTH // 2 if table.signed else 0] + 0.0
        estimates = np.where(np.isfinite(seen.amounts), estimates, seen.amounts)
        # NumPy sorts NaN last, and leaves ties in order of key.
        order = np.lexsort((-estimates, owners))
        finite = np.isfinite(estimates[order])
        ahead = offsets_of(finite)
        kept = ~finite | (ahead[:-1] - ahead[seen.offsets[owners]] < size.heap)
        labels = [table.labels[key] for key in seen.keys[order[kept]].tolist()]
        pairs = tuple(zip(labels, estimates[order[kept]].tolist(), strict=True))
        edges = offsets_of(kept)[seen.offsets].tolist()
        heaps = np.fromiter((pairs[start:stop] for start, stop in pairwise(edges)), dtype=object)
        return cls(size, np.array(counters.pack(), dtype=object), heaps)


class _Keys:
    """The distinct keys in order, each with its counter and its sign in every row."""

    def __init__(self, keys: Sequence[Labels], size: Size) -> None:
        self.labels = sorted(set(keys))
        self.numbers = number([*self.labels, *keys])[1][len(self.labels) :]
        """The place in `labels` of each key that was given."""
        self.signed = size.family == COUNT_SKETCH_HEAP.name
        bits = digests(self.labels, DEPTH)
        width = int(size.parameter)
        self.cells: Ints = (bits >> 1) % width + np.arange(DEPTH) * width
        self.signs: Floats = np.where(self.signed & (bits & 1 == 1), -1.0, 1.0)


@remembered
def _keys(keys: Sequence[Labels], size: Size) -> _Keys:
    return _Keys(keys, size)
