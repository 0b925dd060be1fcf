"""Bounds through statistics of a window or a group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats, count_in, fold
from planner.checking.answers.bounded import (
    TINY,
    Bounded,
    Cells,
    finite_size,
    on_rows,
    rounding,
)
from planner.functions.kernels import Accumulated, Collected
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.kernels.calls import members
from planner.runtime.kernels.finalize import named_for
from planner.runtime.labels import Labels
from planner.runtime.segments import Segments, per_cell
from planner.runtime.values import Matrix, Scalar, Value, Vector


@dataclass(frozen=True, slots=True, eq=False)
class Members:
    """What each cell of a statistic is taken over."""

    segments: Segments
    cells: Cells

    @staticmethod
    def of(statistic: op.Function | op.Aggregate, values: Bounded) -> "Members":
        assert isinstance(values.places, Matrix | Vector)
        segments = members(statistic, values.places)
        return Members(segments, values.look_up(segments.values))

    def reduce(self, combine: np.ufunc, values: Floats) -> Floats:
        lo, hi = self.segments.lo, self.segments.hi
        return fold(lambda a, b: [combine(a[0], b[0])], [values], lo, hi)[0]

    def count(self, marked: Bools) -> Floats:
        return count_in(marked, self.segments.lo, self.segments.hi).astype(np.float64)

    def count_neighbours(self, marked: Bools) -> Floats:
        """`marked` is of each value and the next."""
        return count_in(marked, self.segments.lo, self.segments.hi - 1).astype(np.float64)

    def result(
        self, statistic: op.Function | op.Aggregate, frame: Frame, cells: Cells, defined: Bools
    ) -> Bounded:
        """From one cell for each segment."""
        found = Bounded.of(Scalar(frame.times, cells.center), cells)
        places = np.where(defined, np.arange(len(defined)), np.nan)
        vector = Vector.scatter(frame.times, self.segments.labels, self.segments.present, places)
        return found.moved(named_for(statistic, vector.where(~np.isnan(vector.values))))


class Fold:
    """One statistic's cells, for `radii` to bound. Each array has a number for each cell."""

    def __init__(
        self,
        statistic: op.Function | op.Aggregate,
        members: Members,
        center: Floats,
        inputs: Sequence[Bounded],
        frame: Frame,
    ) -> None:
        self.statistic, self.members, self.inputs, self.frame = statistic, members, inputs, frame
        self.center = center
        self.count = (members.segments.hi - members.segments.lo).astype(np.float64)
        self.widest = members.reduce(np.maximum, members.cells.radius)
        self.largest = members.reduce(np.maximum, finite_size(members.cells.center))
        self.moved = np.where(self.widest > 0, self.widest + rounding(self.largest), 0.0)
        """How far any one member may lie from its center."""


def bound_fold(
    statistic: op.Function | op.Aggregate, inputs: Sequence[Bounded], frame: Frame
) -> Bounded:
    (values,) = (operand for operand in inputs if isinstance(operand.places, Matrix | Vector))
    found = Members.of(statistic, values)
    segments, cells = found.segments, found.cells

    centers, rows = [operand.centers for operand in inputs], segments.labels
    if isinstance(statistic, op.Function):
        # Series keep their whole labels here, so that the result lines up with the segments.
        centers, rows = list(map(_wrapped, centers)), wrap(rows)
    result = apply(statistic, centers, frame)
    assert isinstance(result, Vector)
    table, present = on_rows(result, rows)
    center, defined = table[segments.present], present[segments.present]

    kernel = statistic.definition.kernel
    assert isinstance(kernel, Accumulated | Collected)
    radius = kernel.radius(Fold(statistic, found, center, inputs, frame))
    # Which zero comes out of several depends on their order.
    negative_zeros = found.count((cells.center == 0) & np.signbit(cells.center))
    radius = np.where((center == 0) & (negative_zeros > 0), radius + TINY, radius)
    unknown = found.count(cells.doubt) > 0
    enough = found.count(~cells.doubt) >= (1 if isinstance(statistic, op.Aggregate) else 2)
    doubt = unknown & ~enough
    for operand in inputs:
        if isinstance(operand.places, Scalar):
            unknown = unknown | (per_cell(operand.cells.radius, segments.present) > 0)
    bounds = Cells(center, np.where(unknown, np.inf, radius), doubt)
    return found.result(statistic, frame, bounds, defined)


def wrap(labels: Sequence[Labels]) -> tuple[Labels, ...]:
    """Each label set as one label, which no function drops any part of."""
    return tuple((("series", ascii(label)),) for label in labels)


def _wrapped(value: Value) -> Value:
    if isinstance(value, Matrix):
        return replace(value, samples=replace(value.samples, labels=wrap(value.samples.labels)))
    return value
