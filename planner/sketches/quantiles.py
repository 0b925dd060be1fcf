"""Quantile sketches. A family sees only finite values; the rest are counted here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from planner.analysis.statistics import quantile_of
from planner.arrays import Floats, Ints, count_in, offsets_of
from planner.ir.plan import Size
from planner.ir.target import ErrorKind
from planner.operators import Operator
from planner.sketches.state import State


class QuantileSketch(ABC):
    """Works on many sketches at once. Each is bytes, which no merge can change.

    Range `i` of a sequence is from `lo[i]` up to `hi[i]`.
    """

    metrics: ClassVar = (ErrorKind.RANK, ErrorKind.RELATIVE)

    @classmethod
    def answers(cls, statistic: Operator) -> bool:
        return quantile_of(statistic) is not None

    @staticmethod
    @abstractmethod
    def build(parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
        """A sketch of each range of values. A range may be empty."""

    @staticmethod
    @abstractmethod
    def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
        """A sketch of each range of sketches."""

    @staticmethod
    @abstractmethod
    def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
        """Estimates at a row of ranks, counted from 0, for each sketch. No sketch is empty."""


_KINDS = np.array([np.nan, -np.inf, 0.0, np.inf])
"""The kinds of value in the order of Prometheus's quantile, with 0 for all that are finite."""
_FINITE = 2


@dataclass(frozen=True, eq=False)
class Quantiles(State):
    sketch: type[QuantileSketch]
    size: Size
    counts: Ints
    """For each sketch, how many values it has seen of each kind."""
    sketches: NDArray[np.object_]

    @classmethod
    def build(
        cls, sketch: type[QuantileSketch], size: Size, values: Floats, lo: Ints, hi: Ints
    ) -> Self:
        finite = np.isfinite(values)
        kinds = (np.isnan(values), values == -np.inf, finite, values == np.inf)
        counts = np.stack([count_in(kind, lo, hi) for kind in kinds], axis=1)
        place = offsets_of(finite)
        built = sketch.build(size.parameter, values[finite], place[lo], place[hi])
        return cls(sketch, size, counts, np.array(built, dtype=object))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        merged = self.sketch.merge(self.size.parameter, self.sketches.tolist(), lo, hi)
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
        found = self.sketch.order_statistics(
            self.size.parameter,
            self.sketches[some].tolist(),
            np.clip(ranks[some] - below, 0, finite - 1),
        )
        estimates[some] = np.where(kinds[some] == _FINITE, found, estimates[some])
        return estimates
