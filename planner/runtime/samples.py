"""A stream of samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from planner.runtime.arrays import Bools, Floats, Ints, count_in, number, offsets_of, spread
from planner.runtime.labels import Labels

_FEW_SAMPLES = 8192
"""Up to here, one pass over every sample beats the many small passes of a search."""


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Series `i` has the samples from `offsets[i]` up to `offsets[i + 1]`, in order of time.

    Where `stale` is set the sample is a staleness marker, and its value means nothing.
    """

    labels: tuple[Labels, ...]
    offsets: Ints
    times: Ints
    values: Floats
    stale: Bools

    @staticmethod
    def empty() -> Samples:
        none = np.empty(0, dtype=np.int64)
        return Samples.gather((), none, none, np.empty(0))

    @staticmethod
    def gather(
        labels: Sequence[Labels],
        series: Ints,
        times: Ints,
        values: Floats,
        stale: Bools | None = None,
    ) -> Samples:
        """From samples that each give their series' index. Each series must be in time order."""
        order = np.argsort(series, kind="stable")
        offsets = offsets_of(np.bincount(series, minlength=len(labels)))
        markers = np.zeros(len(order), dtype=bool) if stale is None else stale[order]
        return Samples(tuple(labels), offsets, times[order], values[order], markers)

    @staticmethod
    def join(parts: Sequence[Samples]) -> Samples:
        """One stream from one or more stretches of it, oldest first."""
        labels, series = number(each for part in parts for each in part.labels)
        return Samples.gather(
            labels,
            np.repeat(series, np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.stale for part in parts]),
        )

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.times.nbytes + self.values.nbytes + self.stale.nbytes

    def only(self, chosen: Bools) -> Samples:
        """The chosen series."""
        lo = self.offsets[:-1]
        return self._cut(lo, np.where(chosen, self.offsets[1:], lo))

    def between(self, after: int, until: int) -> Samples:
        """The samples in (after, until], and only the series that have one."""
        return self._cut(self._first_after(min(after, until)), self._first_after(until))

    def after(self, time: int) -> Samples:
        return self._cut(self._first_after(time), self.offsets[1:])

    def without_markers(self) -> Samples:
        if not self.stale.any():
            return self
        real = ~self.stale
        counts = count_in(real, self.offsets[:-1], self.offsets[1:])
        return self._keep(counts, np.flatnonzero(real))

    def _first_after(self, time: int) -> Ints:
        """A binary search in every series at once, so that a short stretch is cheap to find."""
        if len(self.times) <= _FEW_SAMPLES:
            return self.offsets[:-1] + count_in(
                self.times <= time, self.offsets[:-1], self.offsets[1:]
            )
        lo, hi = self.offsets[:-1].copy(), self.offsets[1:].copy()
        while len(active := np.flatnonzero(lo < hi)):
            middle = (lo[active] + hi[active]) // 2
            later = self.times[middle] > time
            hi[active[later]] = middle[later]
            lo[active[~later]] = middle[~later] + 1
        return lo

    def _cut(self, lo: Ints, hi: Ints) -> Samples:
        counts = hi - lo
        if counts.all() and counts.sum() == len(self.times):
            return self
        return self._keep(counts, spread(lo, hi))

    def _keep(self, counts: Ints, index: Ints) -> Samples:
        return Samples(
            tuple(compress(self.labels, counts.tolist())),
            offsets_of(counts[counts > 0]),
            self.times[index],
            self.values[index],
            self.stale[index],
        )
