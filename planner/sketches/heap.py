"""What Count-Min and Count Sketch share: rows of counters, and a heap of the largest keys.

The parameter is the width of a row. Counters hold only finite weights. A key with any other weight
stays on the heap with its exact value, whatever its rank, since that value overrides all that the
key gains in a later merge.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Ints, number, offsets_of
from planner.ir.plan import Size
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, ErrorBound, Family
from planner.sketches.hashing import Key, digests
from planner.sketches.sparse import Sparse
from planner.sketches.top_k import HEAP_ENTRY_BYTES, TopKSketch

DEPTH = 7
"""Rows of counters. It is odd, so that they have a median."""
_SIZED_AT = 1e-9
"""The δ of one key at which widths are listed: 0.001 over a million keys."""


class _Keys(NamedTuple):
    """The distinct keys in order, each with its counter and its sign in every row."""

    labels: list[Key]
    numbers: Ints
    """The place in `labels` of each key that was given."""
    cells: Ints
    signs: Floats


@dataclass(frozen=True, eq=False)
class Heaps(TopKSketch):
    size: Size
    counters: NDArray[np.object_]
    """For each sketch, the counters that it has touched, packed."""
    heaps: NDArray[np.object_]
    """For each sketch, pairs of a key and its estimate, in the order of Prometheus's topk."""

    @staticmethod
    @abstractmethod
    def signs(coins: Bools) -> Floats:
        """What a key's weight is multiplied by in each row, given a fair coin for each."""

    @staticmethod
    @abstractmethod
    def estimate(by_row: Floats) -> Floats:
        """A key's total, from what its counter in each row says."""

    @classmethod
    def prepare(cls, size: Size, keys: Sequence[Key]) -> _Keys:
        labels, width = sorted(set(keys)), int(size.parameter)
        bits = digests(labels, DEPTH)
        cells = (bits >> 1) % width + np.arange(DEPTH) * width
        numbers = number([*labels, *keys])[1][len(labels) :]
        return _Keys(labels, numbers, cells, cls.signs(bits & 1 == 1))

    @classmethod
    def build(
        cls, size: Size, keys: _Keys, rows: Ints, weights: Floats, lo: Ints, hi: Ints
    ) -> Self:
        seen = Sparse.add_up(keys.numbers[rows], weights, lo, hi)
        finite = np.where(np.isfinite(seen.amounts), seen.amounts, 0.0)
        counters = Sparse.add_up(
            keys.cells[seen.keys].ravel(),
            (keys.signs[seen.keys] * finite[:, None]).ravel(),
            seen.offsets[:-1] * DEPTH,
            seen.offsets[1:] * DEPTH,
        )
        return cls._ranked(size, keys, seen, counters)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        keys, estimates, offsets = self.entries()
        table = self.prepare(self.size, keys)
        apart = np.where(np.isfinite(estimates), 0.0, estimates)
        seen = Sparse(table.numbers, apart, offsets).merge(lo, hi)
        counters = Sparse.unpack(self.counters.tolist(), np.float64).merge(lo, hi)
        return self._ranked(self.size, table, seen, counters)

    @property
    def nbytes(self) -> int:
        held = sum(map(len, self.counters)) + HEAP_ENTRY_BYTES * sum(map(len, self.heaps))
        return super().nbytes + held

    def entries(self, most: int | None = None) -> tuple[list[Key], Floats, Ints]:
        heaps = [heap[:most] for heap in self.heaps]
        return (
            [key for heap in heaps for key, _ in heap],
            np.array([estimate for heap in heaps for _, estimate in heap], dtype=np.float64),
            offsets_of(np.array([len(heap) for heap in heaps], dtype=np.int64)),
        )

    @classmethod
    def _ranked(cls, size: Size, table: _Keys, seen: Sparse, counters: Sparse) -> Self:
        """The counters, with the best of the keys `seen`. Only an amount not finite is read."""
        owners = seen.owners
        by_row = table.signs[seen.keys] * counters.look_up(owners[:, None], table.cells[seen.keys])
        # Adding 0 turns the -0 that a sign can leave into 0.
        estimates = cls.estimate(by_row) + 0.0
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


def heap_family(
    name: str,
    label: str,
    sketch: type[Heaps],
    summary: str,
    error: ErrorBound,
    *,
    needs_non_negative: bool,
) -> Family:
    return Family(
        name=name,
        summary=summary,
        sketch=sketch,
        parameters=tuple(ceil(error(1, _SIZED_AT) / wanted) for wanted in LISTED_ERRORS),
        format=lambda size: f"{label}(width={size.parameter:g}, depth={DEPTH}, heap={size.heap})",
        metric=ErrorKind.FREQUENCY,
        error=error,
        bounds="each reported value, as a share of Σ|x| over all that its group adds up; "
        "not which series are reported",
        random=True,
        needs_non_negative=needs_non_negative,
        items=lambda width, seen: DEPTH * min(seen.distinct, width),
        item_bytes=12,
        update_cost=lambda units: DEPTH * units.counter_update,
    )
