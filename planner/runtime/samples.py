"""A stream of samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import (
    Bools,
    Floats,
    Ints,
    count_in,
    covered,
    everywhere,
    interleave,
    offsets_of,
    spread,
)
from planner.ir.selection import Selection
from planner.runtime.labels import Labels, selects
from planner.runtime.series_index import subset, united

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
        labels, rows = united([part.labels for part in parts])
        offsets, columns = interleave(
            [(part.times, part.values, part.stale) for part in parts],
            rows,
            [part.counts for part in parts],
            len(labels),
        )
        return Samples(labels, offsets, *columns)

    @staticmethod
    def overlay(parts: Sequence[Samples]) -> Samples:
        """One stream from parts that may overlap. Of samples at one time, the first is kept."""
        if len(filled := [part for part in parts if len(part.times)]) < 2:
            return (filled or parts)[0]
        joined = Samples.join(filled)
        series = np.repeat(np.arange(len(joined.labels)), joined.counts)
        order = np.lexsort((joined.times, series))
        order = order[np.append(True, (np.diff(joined.times[order]) != 0) | (np.diff(series) != 0))]
        offsets = offsets_of(np.bincount(series[order], minlength=len(joined.labels)))
        columns = joined.times[order], joined.values[order], joined.stale[order]
        return Samples(joined.labels, offsets, *columns)

    @property
    def counts(self) -> Ints:
        """How many samples each series has."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """The oldest time, the newest, and how many series and samples there are: not none."""
        lo, hi = self.offsets[:-1], self.offsets[1:]
        if not everywhere(some := hi > lo):
            lo, hi = lo[some], hi[some]
        return int(self.times[lo].min()), int(self.times[hi - 1].max()), len(lo), len(self.times)

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.times.nbytes + self.values.nbytes + self.stale.nbytes

    def only(self, chosen: Bools, labels: tuple[Labels, ...] | None = None) -> Samples:
        """The chosen series. A caller that has their `labels` saves finding them."""
        labels = subset(self.labels, chosen) if labels is None else labels
        return self._cut(labels, self.offsets[:-1][chosen], self.offsets[1:][chosen])

    def selected(self, selection: Selection) -> Samples:
        return self.only(np.array([selects(selection, own) for own in self.labels], dtype=bool))

    def between(self, after: int, until: int) -> Samples:
        """The samples in (after, until], and only the series that have one."""
        lo, hi = self.offsets[:-1], self.offsets[1:]
        if len(self.times):
            oldest, newest, *_ = self.extent
            lo = lo if min(after, until) < oldest else self.first_after(min(after, until))
            hi = hi if until >= newest else self.first_after(until)
        return self._cut(self.labels, lo, hi)

    def without_markers(self) -> Samples:
        if not self.stale.any():
            return self
        real = ~self.stale
        counts = count_in(real, self.offsets[:-1], self.offsets[1:])
        return self._keep(self.labels, counts, np.flatnonzero(real))

    def first_after(self, time: int) -> Ints:
        """The index of each series' first later sample, by a binary search in all at once."""
        lo, hi = self.offsets[:-1], self.offsets[1:]
        if len(self.times) <= _FEW_SAMPLES:
            return lo + count_in(self.times <= time, lo, hi)
        lo, hi = self._near(time, lo, hi)
        for bit in reversed(range(int((hi - lo).max()).bit_length())):
            further = np.minimum(lo + (1 << bit), hi)
            lo = np.where(self.times[further - 1] <= time, further, lo)
        return lo

    def _near(self, time: int, lo: Ints, hi: Ints) -> tuple[Ints, Ints]:
        """Narrower ends for the search, from where the time would lie if samples were even."""
        if not everywhere(hi > lo):
            return lo, hi
        first, last = self.times[lo], self.times[hi - 1]
        share = np.clip((time - first) / np.maximum(last - first, 1), 0, 1)
        guess = lo + (share * (hi - lo - 1)).astype(np.int64)
        after = np.minimum(guess + 1, hi - 1)
        passed = self.times[guess] <= time
        hi = np.where(passed, np.where(self.times[after] > time, after, hi), guess)
        return np.where(passed, guess + 1, lo), hi

    def _cut(self, labels: tuple[Labels, ...], lo: Ints, hi: Ints) -> Samples:
        counts = hi - lo
        if (kept := counts.sum()) < len(self.times):
            # A mask copies whole runs at a time, but is as long as all the samples.
            many = kept > _FEW_SAMPLES and 4 * kept > len(self.times)
            index = covered(lo, hi, len(self.times)) if many else spread(lo, hi)
            return self._keep(labels, counts, index)
        whole = labels is self.labels and counts.all()
        return self if whole else self._keep(labels, counts, slice(None))

    def _keep(
        self, labels: tuple[Labels, ...], counts: Ints, index: Ints | Bools | slice
    ) -> Samples:
        some = counts > 0
        return Samples(
            subset(labels, some),
            offsets_of(counts[some]),
            self.times[index],
            self.values[index],
            self.stale[index],
        )
