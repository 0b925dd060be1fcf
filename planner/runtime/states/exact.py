"""The exact accumulators. To build one is to merge the states of single samples."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.ir.operators import Accumulator
from planner.ir.time import SECOND
from planner.runtime.arrays import Bools, Columns, Floats, Ints, count_in, fold, offsets_of
from planner.runtime.segments import Segments
from planner.runtime.states.state import State


class Exact(State):
    @classmethod
    @abstractmethod
    def singles(cls, samples: Segments) -> Self:
        """A state for each sample by itself."""

    @classmethod
    def build(cls, segments: Segments) -> Self:
        return cls.singles(segments).merge(segments.lo, segments.hi)


class Folded(Exact):
    """A state that is merged two at a time."""

    @staticmethod
    @abstractmethod
    def combine(earlier: Columns, later: Columns) -> Columns: ...

    def merge(self, lo: Ints, hi: Ints) -> Self:
        return type(self)(*fold(self.combine, list(self.columns.values()), lo, hi))


def _ones(samples: Segments) -> Ints:
    return np.ones(len(samples.values), dtype=np.int64)


def _zeros(samples: Segments) -> Floats:
    return np.zeros(len(samples.values))


def _no_spread(samples: Segments) -> Floats:
    """0 for a finite value. Any other makes every moment that it enters NaN."""
    return samples.values - samples.values


@dataclass(frozen=True, eq=False)
class Count(Exact):
    count: Ints

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(_ones(samples))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        return type(self)(count_in(self.count, lo, hi))


_SCALE = 2.0**64


@dataclass(frozen=True, eq=False)
class Sum(Folded):
    """A compensated sum. `scaled` cannot overflow, and stands in when `rounded` is not finite."""

    count: Ints
    rounded: Floats
    lost: Floats
    scaled: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(_ones(samples), samples.values, _zeros(samples), samples.values / _SCALE)

    @staticmethod
    def combine(earlier: Columns, later: Columns) -> Columns:
        (count_a, a, lost_a, scaled_a), (count_b, b, lost_b, scaled_b) = earlier, later
        rounded = a + b
        from_b = rounded - a
        lost = (a - (rounded - from_b)) + (b - from_b)
        return count_a + count_b, rounded, lost_a + lost_b + lost, scaled_a + scaled_b

    def over(self, divisor: Ints | int) -> Floats:
        total = self.rounded + self.lost
        return np.where(np.isfinite(total), total / divisor, self.scaled / divisor * _SCALE)


@dataclass(frozen=True, eq=False)
class Extreme(Folded):
    """NaN only where every value is."""

    value: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(samples.values)


class Min(Extreme):
    @staticmethod
    def combine(earlier: Columns, later: Columns) -> Columns:
        return (np.fmin(earlier[0], later[0]),)


class Max(Extreme):
    @staticmethod
    def combine(earlier: Columns, later: Columns) -> Columns:
        return (np.fmax(earlier[0], later[0]),)


@dataclass(frozen=True, eq=False)
class Variance(Folded):
    """The mean is counted from the first value, so that a large level costs no precision."""

    count: Ints
    first: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(_ones(samples), samples.values, _zeros(samples), _no_spread(samples))

    @staticmethod
    def combine(earlier: Columns, later: Columns) -> Columns:
        (count_a, first, mean, squares_a), (count_b, first_b, mean_b, squares_b) = earlier, later
        share = count_b / (count_a + count_b)
        gap = (first_b - first) + (mean_b - mean)
        squares = squares_a + squares_b + gap * gap * (count_a * share)
        return count_a + count_b, first, mean + gap * share, squares


@dataclass(frozen=True, eq=False)
class Regression(Folded):
    """Moments of value against seconds. The means are counted from the first sample."""

    count: Ints
    first_time: Ints
    first: Floats
    mean_time: Floats
    mean: Floats
    squares: Floats
    products: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        zeros, products = _zeros(samples), _no_spread(samples)
        return cls(_ones(samples), samples.times, samples.values, zeros, zeros, zeros, products)

    @staticmethod
    def combine(earlier: Columns, later: Columns) -> Columns:
        a, b = Regression(*earlier), Regression(*later)
        share = b.count / (a.count + b.count)
        run = (b.first_time - a.first_time) / SECOND + (b.mean_time - a.mean_time)
        rise = (b.first - a.first) + (b.mean - a.mean)
        return (
            a.count + b.count,
            a.first_time,
            a.first,
            a.mean_time + run * share,
            a.mean + rise * share,
            a.squares + b.squares + run * run * (a.count * share),
            a.products + b.products + run * rise * (a.count * share),
        )


@dataclass(frozen=True, eq=False)
class Last(Exact):
    last_time: Ints
    last: Floats
    stale: Bools

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(samples.times, samples.values, samples.stale)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        return self.take(hi - 1)


@dataclass(frozen=True, eq=False)
class LastTwo(Exact):
    """Where there is one sample, it is the previous one too."""

    previous_time: Ints
    previous: Floats
    last_time: Ints
    last: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(samples.times, samples.values, samples.times, samples.values)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        newest, before = self.take(hi - 1), np.maximum(lo, hi - 2)
        alone = newest.previous_time == newest.last_time
        return type(self)(
            np.where(alone, self.last_time[before], newest.previous_time),
            np.where(alone, self.last[before], newest.previous),
            newest.last_time,
            newest.last,
        )


@dataclass(frozen=True, eq=False)
class Counter(Exact):
    """`lost` adds up the value before each reset."""

    count: Ints
    first_time: Ints
    first: Floats
    last_time: Ints
    last: Floats
    lost: Floats

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        times, values = samples.times, samples.values
        return cls(_ones(samples), times, values, times, values, _zeros(samples))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        on_edge = np.where(self.first[1:] < self.last[:-1], self.last[:-1], 0.0)
        return type(self)(
            count_in(self.count, lo, hi),
            self.first_time[lo],
            self.first[lo],
            self.last_time[hi - 1],
            self.last[hi - 1],
            _sparse_sum(self.lost, lo, hi) + _sparse_sum(on_edge, lo, hi - 1),
        )


def _sparse_sum(values: Floats, lo: Ints, hi: Ints) -> Floats:
    """The sum of each range, where nearly every value is 0."""
    sums, counted = np.zeros(len(lo)), values != 0
    if counted.any():
        offsets = offsets_of(counted)
        lo, hi = offsets[lo], offsets[hi]
        some = hi > lo
        (sums[some],) = fold(lambda a, b: (a[0] + b[0],), [values[counted]], lo[some], hi[some])
    return sums


@dataclass(frozen=True, eq=False)
class Changes(Exact):
    first: Floats
    last: Floats
    changes: Ints
    resets: Ints

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        none = np.zeros(len(samples.values), dtype=np.int64)
        return cls(samples.values, samples.values, none, none)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        before, after = self.last[:-1], self.first[1:]
        changed = (before != after) & ~(np.isnan(before) & np.isnan(after))
        return type(self)(
            self.first[lo],
            self.last[hi - 1],
            count_in(self.changes, lo, hi) + count_in(changed, lo, hi - 1),
            count_in(self.resets, lo, hi) + count_in(after < before, lo, hi - 1),
        )


ACCUMULATORS: dict[Accumulator, type[Exact]] = {
    Accumulator.SUM: Sum,
    Accumulator.AVG: Sum,
    Accumulator.COUNT: Count,
    Accumulator.MIN: Min,
    Accumulator.MAX: Max,
    Accumulator.VARIANCE: Variance,
    Accumulator.LAST: Last,
    Accumulator.LATEST: Last,
    Accumulator.LAST_TWO: LastTwo,
    Accumulator.COUNTER: Counter,
    Accumulator.CHANGES: Changes,
    Accumulator.REGRESSION: Regression,
}
