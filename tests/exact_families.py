"""A family of each other kind, from public names alone. Each keeps everything, and so is exact."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from planner.extension import ErrorKind, Family, FrequencySketch, GroupedSketch, TopKSketch


@dataclass
class Words(FrequencySketch):
    seen: frozenset

    @classmethod
    def build(cls, parameter, identities):
        return cls(frozenset(identities.tolist()))

    @classmethod
    def merge(cls, parameter, parts):
        return cls(frozenset().union(*(part.seen for part in parts)))

    @property
    def nbytes(self):
        return 8 * len(self.seen)

    def estimate(self, statistic):
        return len(self.seen)


@dataclass
class Pairs(GroupedSketch):
    seen: frozenset
    merge = classmethod(Words.merge.__func__)
    nbytes = Words.nbytes

    @classmethod
    def build(cls, parameter, groups, owners, identities):
        return cls(frozenset(zip([groups[n] for n in owners], identities.tolist(), strict=True)))

    def estimates(self, statistic):
        return Counter(group for group, _ in self.seen)


@dataclass(frozen=True, eq=False)
class Totals(TopKSketch):
    totals: np.ndarray

    @classmethod
    def build(cls, size, keys, rows, weights, lo, hi):
        singles = ({keys[row]: weight} for row, weight in zip(rows, weights, strict=True))
        return cls(np.fromiter(singles, dtype=object)).merge(lo, hi)

    def merge(self, lo, hi):
        merged = np.fromiter((Counter() for _ in lo), dtype=object)
        for total, start, stop in zip(merged, lo, hi, strict=True):
            for part in self.totals[start:stop]:
                total.update(part)
        return replace(self, totals=merged)

    def entries(self, most=None):
        tops = [total.most_common(most) for total in self.totals]
        pairs = [pair for top in tops for pair in top]
        weights = np.array([weight for _, weight in pairs], dtype=float)
        return [key for key, _ in pairs], weights, np.cumsum([0, *map(len, tops)])


def family(sketch, metric, **more):
    return Family(
        name=sketch.__name__.lower(),
        summary="Keeps everything.",
        sketch=sketch,
        parameters=(1,),
        format=lambda size: sketch.__name__,
        metric=metric,
        error=lambda parameter, failure_probability: 1e-6,
        bounds="the value",
        random=False,
        items=lambda parameter, seen: seen.distinct,
        item_bytes=8,
        update_cost=lambda units: units.process_value,
        **more,
    )


WORDS = family(Words, ErrorKind.RELATIVE)
PAIRS = family(Pairs, ErrorKind.RELATIVE, most_groups=lambda parameter: 1e6)
TOTALS = family(Totals, ErrorKind.FREQUENCY)
