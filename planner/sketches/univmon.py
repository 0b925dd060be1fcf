"""UnivMon: a distinct count, an L2 norm and an entropy from one state.

Level j sees the values whose hash starts with j zeros, so each sees half of the one before. The
last level is the first with no more distinct values than a level has counters, and is a table of
their exact counts. Each level above it is a Count Sketch, with a heap of its most frequent values.
The parameter is the width of a row of counters.

Entropy has no bound. It can be as near zero as it likes, and what is proved of universal sketches
is asymptotic, with constants that no listed size meets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, comb, inf, log, log2, sqrt
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.functions.frequency import Frequency
from planner.ir.target import ErrorKind
from planner.sketches.family import Family, listed_sizes
from planner.sketches.frequencies import FrequencySketch
from planner.sketches.hashing import Words, mixed

ROWS = 5
"""It is odd, so that they have a median."""
_MAJORITY = ROWS // 2 + 1
_ROWS = np.arange(ROWS, dtype=np.uint64)[:, None]
_NOISE = 4
"""A count under this many times the median counter is about five deviations of an estimate."""


def table_room(width: float) -> int:
    return ROWS * int(width)


def heap_room(width: float) -> int:
    return int(width) // 4


def distinct_error(width: float, failure_probability: float) -> float:
    """The estimate is 2^j times the values of the last level, j.

    Take the first level that expects at most room / (1 + ε) values, and so more than half of that.
    If it and all above it are within ε of what they expect, the last level is one of them. By
    Chernoff's bound one that expects μ is not with probability at most 2 exp(-ε²μ / (2 + ε)), and
    since μ doubles upwards, all of them together have at most twice the first one's. This solves
    ε² room = 2 (1 + ε)(2 + ε) ln(4 / δ).

    >>> round(distinct_error(554, 0.01), 3)  # 0.01 × 2,770 ≈ 2 × 1.1 × 2.1 × 5.99
    0.1
    """
    c = 2 * log(4 / failure_probability) / table_room(width)
    return (3 * c + sqrt(c * c + 8 * c)) / (2 * (1 - c)) if c < 1 else inf


def l2_error(width: float, failure_probability: float) -> float:
    """The estimate is the root of the median row's sum of squares, on the first level.

    A row's sum has the mean L2² and a relative variance of at most 2 / width, so by Chebyshev's
    inequality it is off by a share η with probability at most p = 2 / (width η²). The median is off
    only if most rows are, which has probability at most C(ROWS, majority) × p ** majority.

    >>> round(l2_error(2000, 0.01), 4)  # p = 0.1, η = 0.1, and 1 - √0.9
    0.0513
    """
    p = (failure_probability / comb(ROWS, _MAJORITY)) ** (1 / _MAJORITY)
    share = sqrt(2 / (width * p))
    return 1 - sqrt(1 - share) if share < 1 else inf


def held(width: float, distinct: float) -> float:
    """How many words it holds: a counter or a key on a heap is one, and a row of the table two."""
    room = table_room(width)
    levels = max(0, ceil(log2(distinct / room)))
    return levels * (room + heap_room(width)) + 2 * distinct / (1 << levels)


class Level(NamedTuple):
    counters: Ints
    """A row for each hash function."""
    heap: Words


class Terms(NamedTuple):
    """The sum of any g(count) over all keys is estimated by that of weight × g(count) over these.

    The weights of the table's keys alone add up to the estimate of how many keys there are.
    """

    keys: Words
    counts: Floats
    weights: Floats


@dataclass(frozen=True, slots=True, eq=False)
class UnivMon(FrequencySketch):
    """A key is a value's hash. Level j has the keys that start with j zeros."""

    statistics = tuple(Frequency)

    total: int
    levels: tuple[Level, ...]
    keys: Words
    """The table, which is the level after `levels`."""
    counts: Ints

    @classmethod
    def build(cls, parameter: float, identities: Words) -> Self:
        return cls.of_keys(int(parameter), mixed(identities))

    @classmethod
    def of_keys(cls, width: int, keys: Words) -> Self:
        table = cls(len(keys), (), *np.unique(keys, return_counts=True))
        return table if len(table.keys) <= table_room(width) else cls.merge(width, [table])

    @classmethod
    def merge(cls, parameter: float, parts: Sequence[Self]) -> Self:
        """All but the heaps are what one sketch of all the values would have."""
        levels: list[Level] = []
        keys, counts = parts[0].keys[:0], parts[0].counts[:0]
        while True:
            depth = len(levels)
            kept = _on_level(keys, depth)
            keys, counts = keys[kept], counts[kept]
            if tables := [part for part in parts if len(part.levels) == depth]:
                keys, counts = _add_up(
                    np.concatenate([keys, *(part.keys for part in tables)]),
                    np.concatenate([counts, *(part.counts for part in tables)]),
                )
            sketched = [part.levels[depth] for part in parts if len(part.levels) > depth]
            if not sketched and len(keys) <= table_room(parameter):
                return cls(sum(part.total for part in parts), tuple(levels), keys, counts)
            levels.append(_level(int(parameter), keys, counts, sketched))

    @property
    def nbytes(self) -> int:
        levels = sum(level.counters.nbytes + level.heap.nbytes for level in self.levels)
        return levels + self.keys.nbytes + self.counts.nbytes

    def estimate(self, statistic: Frequency) -> float:
        match statistic:
            case Frequency.DISTINCT:
                return float(min(len(self.keys) << len(self.levels), self.total))
            case Frequency.L2:
                rows = self.levels[0].counters if self.levels else self.counts[None]
                return float(np.sqrt(np.median(np.square(rows, dtype=np.float64).sum(axis=1))))
            case Frequency.ENTROPY:
                terms = self.terms()
                owners = np.zeros(len(terms.keys), dtype=np.int64)
                return float(entropies(terms, owners, np.array([self.total]))[0])

    def table(self) -> Terms:
        weights = np.full(len(self.keys), 2.0 ** len(self.levels))
        return Terms(self.keys, self.counts.astype(np.float64), weights)

    def terms(self) -> Terms:
        """A level's sum is twice the next one's, put right for each of its heavy keys: one that
        the next level has was counted twice, and one that it lacks not at all."""
        parts = [self.table()]
        for depth, (counters, heap) in enumerate(self.levels):
            counts = _counts(counters, heap).astype(np.float64)
            heavy = counts > _NOISE * np.median(np.abs(counters))
            weights = np.where(_on_level(heap[heavy], depth + 1), -1.0, 1.0) * 2.0**depth
            parts.append(Terms(heap[heavy], counts[heavy], weights))
        return Terms(*map(np.concatenate, zip(*parts, strict=True)))


def entropies(terms: Terms, owners: Ints, totals: Ints) -> Floats:
    """The entropy of each owner's terms, given how many values it has.

    It is a mean over the estimated total, not the true one, so that sampling too many or too few
    keys cancels out. An owner with no terms has only rare values, which are taken to differ.
    """
    mass = terms.weights * terms.counts
    bits = np.bincount(owners, mass * np.log2(totals[owners] / terms.counts), len(totals))
    seen, most = np.bincount(owners, mass, len(totals)), np.log2(totals)
    found: Floats = np.clip(np.divide(bits, seen, out=most.copy(), where=seen > 0), 0, most)
    return found


def _on_level(keys: Words, depth: int) -> Bools:
    return keys <= np.uint64((2**64 - 1) >> depth)


def _add_up(keys: Words, counts: Ints) -> tuple[Words, Ints]:
    order = np.argsort(keys, kind="stable")  # It merges runs that are already in order.
    keys = keys[order]
    fresh = np.flatnonzero(np.concatenate([keys[:1] == keys[:1], keys[1:] != keys[:-1]]))
    return keys[fresh], np.add.reduceat(counts[order], fresh)


def _level(width: int, keys: Words, counts: Ints, sketched: Sequence[Level]) -> Level:
    counters = sum((level.counters for level in sketched), np.zeros((ROWS, width), dtype=np.int64))
    cells, signs = _places(keys, width)
    np.add.at(counters.ravel(), cells.ravel(), (signs * counts).ravel())
    if sketched:
        keys = np.unique(
            np.concatenate([_heaviest(width, keys, counts), *(level.heap for level in sketched)])
        )
        counts = _counts(counters, keys)
    return Level(counters, _heaviest(width, keys, counts))


def _heaviest(width: int, keys: Words, counts: Ints) -> Words:
    """Ties go by a second hash. By key, they would favour the keys of the next level, and bias
    every sum."""
    room = heap_room(width)
    if len(keys) > room:
        contending = counts >= np.partition(counts, -room)[-room]
        keys, counts = keys[contending], counts[contending]
    return keys[np.lexsort((mixed(keys, ROWS), -counts))[:room]]


def _places(keys: Words, width: int) -> tuple[Ints, Ints]:
    """For each row and key, the counter's place among all of the level's, and the sign."""
    bits = mixed(keys, _ROWS).view(np.int64)
    return ((bits & 0xFFFFFFFF) * width >> 32) + np.arange(ROWS)[:, None] * width, bits >> 63 | 1


def _counts(counters: Ints, keys: Words) -> Ints:
    cells, signs = _places(keys, counters.shape[1])
    medians: Ints = np.sort(signs * counters.ravel()[cells], axis=0)[ROWS // 2]
    return medians


UNIVMON = Family(
    name="univmon",
    summary="Estimates a distinct count, an L2 norm and (with no guarantee) an entropy, together.",
    sketch=UnivMon,
    parameters=listed_sizes(
        lambda *at: max(distinct_error(*at), l2_error(*at)), range(1, 10_000_000)
    ),
    format=lambda size: f"UnivMon(width={size.parameter:.0f}, depth={ROWS})",
    metric=ErrorKind.RELATIVE,
    error={Frequency.DISTINCT: distinct_error, Frequency.L2: l2_error},
    bounds="the number of distinct values, or the L2 norm of their counts",
    random=True,
    items=lambda width, seen: held(width, seen.distinct),
    item_bytes=8,
    update_cost=lambda units: units.univmon_update,
)
