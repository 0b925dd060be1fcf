"""Rank error: each value of an answer is traced to the values that it is a quantile of."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

import numpy as np

from planner.accuracy.contracts import contract
from planner.cardinality import Estimator
from planner.ir import operators as op
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Computation
from planner.ir.statistics import quantile_of
from planner.ir.target import Metric
from planner.runtime.checking.bounded import ROUNDING, TINY, Bounded, Cells
from planner.runtime.checking.enclosure import Enclosure
from planner.runtime.checking.folds import Members
from planner.runtime.checking.operators import bound
from planner.runtime.labels import Labels
from planner.runtime.reads import Read, below
from planner.runtime.values import Matrix

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, slots=True, eq=False)
class Population:
    """The true values behind one estimate: those of `series` in (after, until]."""

    phi: float
    cells: Cells
    series: Labels
    after: int
    until: int

    def rank_error(self, estimate: float) -> float:
        """How far φ is from every rank that the estimate can have, past 1/n. NaN sorts first."""
        cells, count = self.cells, len(self.cells.center)
        missing = int(np.isnan(cells.center).sum())
        if np.isnan(estimate):
            beneath, up_to = 0, missing
        else:
            # Interpolating between two equal values can miss them by an ulp.
            slack = ROUNDING * min(abs(estimate), _LARGEST) + TINY
            beneath = missing + int(np.sum(cells.high < estimate - slack))
            up_to = missing + int(np.sum(cells.low <= estimate + slack))
        if not up_to or beneath == count:
            return 1.0  # It is outside the values, so it has no rank among them.
        return max(0.0, (beneath - 1) / count - self.phi, self.phi - (up_to + 1) / count)


def trace(
    root: Read, enclosure: Enclosure, estimated: Container[Expr], estimator: Estimator
) -> tuple[Bounded, list[Population]]:
    """The answer with, for each value, the index of its population, or NaN if it is exact.

    Rank error passes only through operators that hand values on, so they hand on the indices.
    """

    def carried(read: Read) -> list[bool]:
        terms = contract(Computation.direct(read.result), estimator)
        return [Metric.RANK in each and read.result not in estimated for each in terms.carries]

    def inputs(read: Read) -> list[Read]:
        return [each for each, on in zip(below(read), carried(read), strict=True) if on]

    populations: list[Population] = []
    traced: dict[Read, Bounded] = {}
    for read in postorder([root], inputs):
        if read.result in estimated:
            traced[read] = _number(read, enclosure, populations)
        elif inputs(read):
            operands = [
                traced[each] if on else enclosure.of(each)
                for each, on in zip(below(read), carried(read), strict=True)
            ]
            traced[read] = bound(read.result.operator, operands, enclosure.frame(read))
        else:
            exact = enclosure.of(read)
            nothing = Cells.exact(np.full(len(exact.table.center), np.nan))
            traced[read] = Bounded(exact.places, replace(nothing, doubt=exact.table.doubt))
    return traced[root], populations


def _number(read: Read, enclosure: Enclosure, populations: list[Population]) -> Bounded:
    statistic, frame = read.result.operator, enclosure.frame(read)
    assert isinstance(statistic, op.Function | op.Aggregate)
    phi, values = quantile_of(statistic), enclosure.of(*below(read))
    assert phi is not None
    members = Members.of(statistic, values)
    segments, first = members.segments, len(populations)
    ends, length = frame.times, 1
    if isinstance(values.places, Matrix):
        ends, length = values.places.ends, values.places.length
    rows, steps = np.nonzero(segments.present)
    populations += [
        Population(phi, members.cells[lo:hi], segments.labels[row], end - length, end)
        for row, end, lo, hi in zip(
            *(each.tolist() for each in (rows, ends[steps], segments.lo, segments.hi)), strict=True
        )
    ]
    unknown = members.count(members.cells.doubt | (members.cells.radius == np.inf)) > 0
    numbers = Cells(
        np.arange(first, len(populations), dtype=np.float64),
        np.where(unknown, np.inf, 0.0),
        members.count(~members.cells.doubt) == 0,
    )
    return members.result(statistic, frame, numbers, np.ones(len(rows), dtype=bool))


@dataclass(slots=True)
class Trials:
    """The estimates that are independent trials: no two of one series share a sample.

    Windows that overlap merge the same panes, and a kept step is one estimate read many times.
    """

    count: int = 0
    failed: int = 0
    _used: dict[Labels, int] = field(default_factory=dict)

    def add(self, population: Population, failed: bool) -> None:
        if population.after >= self._used.get(population.series, population.after):
            self._used[population.series] = population.until
            self.count += 1
            self.failed += failed

    def chance(self, failure_probability: float) -> float:
        """Of so many failures or more, if the guarantee holds."""
        if not self.failed:
            return 1.0
        from scipy.special import bdtrc

        return float(bdtrc(self.failed - 1, self.count, failure_probability))
