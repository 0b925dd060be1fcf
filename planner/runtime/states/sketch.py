"""Quantile sketches. A family sees only finite values; the rest are counted here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints, count_in, offsets_of
from planner.ir.plan import Size
from planner.runtime.segments import Segments
from planner.runtime.states import ddsketch, kll
from planner.sketches.state import State


class Family(Protocol):
    """Sketches are kept as bytes, which are compact and which no merge can change."""

    def build(self, parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
        """A sketch of each range of values. A range may be empty."""

    def merge(self, parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
        """A sketch of each range of sketches."""

    def order_statistics(self, parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
        """Estimates at a row of ranks, counted from 0, for each sketch. No sketch is empty."""


FAMILIES: dict[str, Family] = {"ddsketch": ddsketch, "kll": kll}

_KINDS = np.array([np.nan, -np.inf, 0.0, np.inf])
"""The kinds of value in the order of Prometheus's quantile, with 0 for all that are finite."""
_FINITE = 2


@dataclass(frozen=True, eq=False)
class Sketches(State):
    size: Size
    counts: Ints
    """For each sketch, how many values it has seen of each kind."""
    sketches: NDArray[np.object_]

    @classmethod
    def build(cls, segments: Segments, size: Size) -> Self:
        values, lo, hi = segments.values, segments.lo, segments.hi
        finite = np.isfinite(values)
        kinds = (np.isnan(values), values == -np.inf, finite, values == np.inf)
        counts = np.stack([count_in(kind, lo, hi) for kind in kinds], axis=1)
        place = offsets_of(finite)
        built = FAMILIES[size.family].build(size.parameter, values[finite], place[lo], place[hi])
        return cls(size, counts, np.array(built, dtype=object))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        family = FAMILIES[self.size.family]
        merged = family.merge(self.size.parameter, self.sketches.tolist(), lo, hi)
        counts = count_in(self.counts, lo, hi)
        return replace(self, counts=counts, sketches=np.array(merged, dtype=object))

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(map(len, self.sketches))

    @property
    def count(self) -> Ints:
        total: Ints = self.counts.sum(axis=1)
        return total

    def order_statistics(self, ranks: Ints) -> Floats:
        """Estimates at a row of ranks, counted from 0, for each sketch."""
        ends = self.counts.cumsum(axis=1)
        kinds = (ranks[:, :, None] >= ends[:, None, :]).sum(axis=2)
        estimates: Floats = _KINDS[kinds]
        some = np.flatnonzero((kinds == _FINITE).any(axis=1))
        below, finite = ends[some, _FINITE - 1, None], self.counts[some, _FINITE, None]
        found = FAMILIES[self.size.family].order_statistics(
            self.size.parameter,
            self.sketches[some].tolist(),
            np.clip(ranks[some] - below, 0, finite - 1),
        )
        estimates[some] = np.where(kinds[some] == _FINITE, found, estimates[some])
        return estimates
