"""The exact accumulators. To build one is to merge the states of single samples."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Columns, Floats, Ints, count_in, everywhere, fold, tiling
from planner.errors import InvariantError
from planner.ir.time import SECOND
from planner.runtime.segments import Segments
from planner.sketches.state import State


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

    @classmethod
    def build(cls, segments: Segments) -> Self:
        return cls(segments.hi - segments.lo)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        return type(self)(_total(self.count, lo, hi))


def _total(counts: Ints, lo: Ints, hi: Ints) -> Ints:
    if tiles := tiling(lo, hi, len(counts)):
        return np.add.reduceat(counts, tiles[0])[tiles[1]]
    return count_in(counts, lo, hi)


_SCALE = 2.0**64
_SAFE = 1e300


@dataclass(frozen=True, eq=False)
class Sum(Exact):
    """A compensated sum: `rounded` and `lost` add up to it.

    Where `rounded` is not finite, `lost` is the whole sum over `_SCALE`, which cannot overflow.
    """

    rounded: Floats
    lost: NDArray[np.floating[Any]]
    """It has few significant bits, and is held in 4 bytes where that changes nothing."""

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(samples.values, np.where(np.isfinite(samples.values), 0.0, samples.values))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        rounded, lost = _add_up(self.rounded, self.lost.astype(np.float64, copy=False), lo, hi)
        with np.errstate(over="ignore"):
            narrow = lost.astype(np.float32)
        return type(self)(rounded, narrow if everywhere(narrow == lost) else lost)

    def over(self, divisor: Ints | int) -> Floats:
        lost = self.lost.astype(np.float64, copy=False)
        total = (self.rounded + lost) / divisor
        return np.where(np.isfinite(self.rounded), total, lost / divisor * _SCALE)


@dataclass(frozen=True, eq=False)
class Average(Exact):
    """A `Sum` and a count."""

    rounded: Floats
    lost: Floats
    count: Ints

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        total = Sum.singles(samples)
        return cls(total.rounded, np.asarray(total.lost, dtype=np.float64), _ones(samples))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        return type(self)(*_add_up(self.rounded, self.lost, lo, hi), _total(self.count, lo, hi))

    @property
    def value(self) -> Floats:
        return Sum(self.rounded, self.lost).over(self.count)


def _add_up(rounded: Floats, lost: Floats, lo: Ints, hi: Ints) -> tuple[Floats, Floats]:
    """The fields of a `Sum` for each range of them."""
    if len(lo) == len(rounded) and everywhere(hi - lo == 1):
        return rounded[lo], lost[lo]
    tiles = tiling(lo, hi, len(rounded))
    if tiles and (sums := _in_one_pass(rounded, tiles[0])):
        return sums[0][tiles[1]], (sums[1] + np.add.reduceat(lost, tiles[0]))[tiles[1]]
    scaled = np.where(np.isfinite(rounded), rounded / _SCALE + lost / _SCALE, lost)
    rounded, lost, scaled = fold(_add_two, [rounded, lost, scaled], lo, hi)
    finite = np.isfinite(rounded + lost)
    return np.where(finite, rounded, np.nan), np.where(finite, lost, scaled)


def _in_one_pass(values: Floats, starts: Ints) -> tuple[Floats, Floats] | None:
    """The compensated sum from each start to the next, unless the values differ wildly in size.

    Adding a power of two above any partial sum, and taking it off again, leaves each value's
    leading bits. Those add up with no error, and the rest are small beside every value.
    """
    lengths = np.concatenate([starts[1:], [len(values)]]) - starts
    bound = np.maximum.reduceat(np.abs(values), starts) * (lengths + 2)
    if not bound.max() < _SAFE:
        return None
    level = np.ldexp(1.0, np.frexp(bound)[1]).repeat(lengths)
    leading = values + level
    leading -= level
    if np.count_nonzero(leading) < np.count_nonzero(values):
        return None
    rest = np.subtract(values, leading, out=level)
    return _two_sum(np.add.reduceat(leading, starts), np.add.reduceat(rest, starts))


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly what rounding lost."""
    rounded = a + b
    from_b = rounded - a
    return rounded, (a - (rounded - from_b)) + (b - from_b)


def _add_two(earlier: Columns, later: Columns) -> Columns:
    (a, lost_a, scaled_a), (b, lost_b, scaled_b) = earlier, later
    rounded, lost = _two_sum(a, b)
    return rounded, lost_a + lost_b + lost, scaled_a + scaled_b


@dataclass(frozen=True, eq=False)
class Extreme(Exact):
    """NaN only where every value is."""

    value: Floats
    _choose: ClassVar[np.ufunc]

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        return cls(samples.values)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        if tiles := tiling(lo, hi, len(self.value)):
            return type(self)(self._choose.reduceat(self.value, tiles[0])[tiles[1]])
        return type(self)(*fold(lambda a, b: [self._choose(a[0], b[0])], [self.value], lo, hi))


class Min(Extreme):
    _choose = np.fmin


class Max(Extreme):
    _choose = np.fmax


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

    @classmethod
    def build(cls, segments: Segments) -> Self:
        times, values, lo, hi = segments.times, segments.values, segments.lo, segments.hi
        lost = _lost_between(values, values, lo, hi)
        return cls(hi - lo, times[lo], values[lo], times[hi - 1], values[hi - 1], lost)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        on_edges, newest = _lost_between(self.first, self.last, lo, hi), hi - 1
        return type(self)(
            _total(self.count, lo, hi),
            self.first_time[lo],
            self.first[lo],
            self.last_time[newest],
            self.last[newest],
            _sparse_sum(self.lost, self.lost != 0, lo, hi) + on_edges,
        )


def _lost_between(first: Floats, last: Floats, lo: Ints, hi: Ints) -> Floats:
    """What the resets from one state to the next take away, within each range."""
    falls = first[1:] < last[:-1]
    if everywhere(lo[1:] >= hi[:-1]):
        falls[hi[:-1] - 1] = False  # Most falls are from one series to the next.
    return _sparse_sum(last, falls, lo, hi - 1)


def _sparse_sum(values: Floats, counted: Bools, lo: Ints, hi: Ints) -> Floats:
    """The sum of the values that are counted in each range. Few are."""
    sums, (places,) = np.zeros(len(lo)), counted.nonzero()
    if not len(places):
        return sums
    lo, hi = places.searchsorted(lo), places.searchsorted(hi)
    (some,) = (hi > lo).nonzero()
    lo, hi, items = lo[some], hi[some], values[places]
    alone = everywhere(hi - lo == 1)
    sums[some] = items[lo] if alone else fold(lambda a, b: [a[0] + b[0]], [items], lo, hi)[0]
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


class Declared(State):
    """The state of an accumulator that two functions define. Each field is an attribute."""

    _name: str
    _merge: Callable[[Any, Any], Mapping[str, Floats]]

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def merge(self, lo: Ints, hi: Ints) -> Self:
        def combine(earlier: Columns, later: Columns) -> Columns:
            merged = self._merge(self.with_columns(earlier), self.with_columns(later))
            if merged.keys() != self.columns.keys():
                raise InvariantError(
                    f"the accumulator {self._name}",
                    f"`merge` must give the fields of `start`, {list(self.columns)}, "
                    f"and gave {list(merged)}",
                )
            return [merged[field] for field in self.columns]

        return self.with_columns(fold(combine, list(self.columns.values()), lo, hi))


def declared(
    start: Mapping[str, Callable[[Ints, Floats], Any]], merge: object, segments: Segments, name: str
) -> Declared:
    times, values = segments.times, segments.values
    fields = {field: np.full(len(values), of(times, values), float) for field, of in start.items()}
    return Declared(_name=name, _merge=merge, **fields).merge(segments.lo, segments.hi)
