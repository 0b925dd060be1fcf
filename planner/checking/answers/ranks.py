"""Rank error, against the values that a quantile is taken over."""

from dataclasses import dataclass

import numpy as np

from planner import operators as op
from planner.analysis.statistics import quantile_of
from planner.checking.answers.bounded import ROUNDING, TINY, Bounded, Cells
from planner.checking.answers.enclosure import Enclosure
from planner.checking.answers.folds import Members
from planner.checking.answers.trials import Source
from planner.ir.reads import Read, below
from planner.runtime.values import Matrix

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, slots=True, eq=False)
class Population:
    """The true values behind one estimate of a quantile."""

    phi: float
    cells: Cells
    source: Source

    def error(self, estimate: float) -> float:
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


def populations(read: Read, enclosure: Enclosure) -> tuple[Bounded, list[Population]]:
    """The quantile with, for each value, its index among the populations."""
    statistic, frame = read.result.operator, enclosure.frame(read)
    assert isinstance(statistic, op.Function | op.Aggregate)
    phi, values = quantile_of(statistic), enclosure.of(*below(read))
    assert phi is not None
    members = Members.of(statistic, values)
    segments = members.segments
    ends, length = frame.times, 1
    if isinstance(values.places, Matrix):
        ends, length = values.places.ends, values.places.length
    rows, steps = np.nonzero(segments.present)
    found = [
        Population(phi, members.cells[lo:hi], Source(segments.labels[row], end - length, end))
        for row, end, lo, hi in zip(
            *(each.tolist() for each in (rows, ends[steps], segments.lo, segments.hi)), strict=True
        )
    ]
    unknown = members.count(members.cells.doubt | (members.cells.radius == np.inf)) > 0
    numbers = Cells(
        np.arange(len(found), dtype=np.float64),
        np.where(unknown, np.inf, 0.0),
        members.count(~members.cells.doubt) == 0,
    )
    return members.result(statistic, frame, numbers, np.ones(len(rows), dtype=bool)), found
