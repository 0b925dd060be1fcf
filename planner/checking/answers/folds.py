"""Radii through statistics of a window or a group. Rounding enters here, and nowhere else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats, count_in, fold
from planner.checking.answers.bounded import (
    TINY,
    Bounded,
    Cells,
    UndecidableError,
    finite_size,
    on_rows,
    rounding,
)
from planner.ir.time import SECOND
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.kernels.finalize import named_for
from planner.runtime.labels import Labels
from planner.runtime.segments import Segments, grouped_rows, groups, per_cell, windows
from planner.runtime.values import Matrix, Scalar, Value, Vector

_MAX_STRETCH = 3.2
"""Extrapolation adds at most 1.1 intervals at each end of at least one."""
_LEAST_ROOT = 1e-150
"""A smaller deviation's square underflows."""


@dataclass(frozen=True, slots=True, eq=False)
class Members:
    """What each cell of a statistic is taken over."""

    segments: Segments
    cells: Cells

    @staticmethod
    def of(statistic: op.Function | op.Aggregate, values: Bounded) -> "Members":
        match statistic, values.places:
            case op.Aggregate(_, grouping), Matrix() as rows:
                segments = grouped_rows(rows, grouping)
            case op.Aggregate(_, grouping), _:
                segments = groups(values.vector, grouping)
            case _, matrix:
                assert isinstance(matrix, Matrix)
                segments = windows(matrix)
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


def bound_fold(
    statistic: op.Function | op.Aggregate, inputs: Sequence[Bounded], frame: Frame
) -> Bounded:
    (values,) = (each for each in inputs if isinstance(each.places, Matrix | Vector))
    members = Members.of(statistic, values)
    segments, cells = members.segments, members.cells

    centers, rows = [each.centers for each in inputs], segments.labels
    if isinstance(statistic, op.Function):
        # Series keep their whole labels here, so that the result lines up with the segments.
        centers, rows = list(map(_wrapped, centers)), wrap(rows)
    result = apply(statistic, centers, frame)
    assert isinstance(result, Vector)
    table, present = on_rows(result, rows)
    center, defined = table[segments.present], present[segments.present]

    radius = _radius(statistic, members, center, inputs, frame)
    # Which zero comes out of several depends on their order.
    negative_zeros = members.count((cells.center == 0) & np.signbit(cells.center))
    radius = np.where((center == 0) & (negative_zeros > 0), radius + TINY, radius)
    unknown = members.count(cells.doubt) > 0
    enough = members.count(~cells.doubt) >= (1 if isinstance(statistic, op.Aggregate) else 2)
    doubt = unknown & ~enough
    for each in inputs:
        if isinstance(each.places, Scalar):
            unknown = unknown | (per_cell(each.cells.radius, segments.present) > 0)
    bounds = Cells(center, np.where(unknown, np.inf, radius), doubt)
    return members.result(statistic, frame, bounds, defined)


def wrap(labels: Sequence[Labels]) -> tuple[Labels, ...]:
    """Each label set as one label, which no function drops any part of."""
    return tuple((("series", ascii(each)),) for each in labels)


def _wrapped(value: Value) -> Value:
    if isinstance(value, Matrix):
        return replace(value, samples=replace(value.samples, labels=wrap(value.samples.labels)))
    return value


def _radius(
    statistic: op.Function | op.Aggregate,
    members: Members,
    center: Floats,
    inputs: Sequence[Bounded],
    frame: Frame,
) -> Floats:
    """The statistic's own rounding, plus the most that its members' radii can move it."""
    segments, cells = members.segments, members.cells
    count, sizes = (segments.hi - segments.lo).astype(np.float64), finite_size(cells.center)
    widest, largest = members.reduce(np.maximum, cells.radius), members.reduce(np.maximum, sizes)
    moved = np.where(widest > 0, widest + rounding(largest), 0.0)
    match name := statistic.name.removesuffix("_over_time"):
        case "count" | "present" | "group" | "ts_of_first" | "ts_of_last":
            return np.zeros(len(count))
        case "sum":
            return members.reduce(np.add, cells.radius) + rounding(members.reduce(np.add, sizes))
        case "avg":
            return widest + rounding(members.reduce(np.add, sizes) / count)
        case "first":
            return cells.radius[segments.lo]
        case "last":
            return cells.radius[segments.hi - 1]
        case "min" | "max" | "quantile" | "quantile_disc" | "quantile_exact":
            return moved
        case "distinct":
            return np.where(widest > 0, count - 1, 0.0)
        case "l2" | "entropy" | "ts_of_min" | "ts_of_max":
            return np.where(widest > 0, np.inf, 0.0)
        case "mad" | "idelta":
            return 2 * moved
        case "double_exponential_smoothing":
            return 4 * count * count * moved
        case "stddev" | "stdvar" | "stddev_samp" | "stdvar_samp":
            root = np.where(largest + widest > 0, widest + rounding(largest) + _LEAST_ROOT, 0.0)
            root = np.where(np.isfinite(4 * count * largest * largest), root, np.inf)
            root *= np.sqrt(2) if name.endswith("_samp") else 1
            squared = root * (2 * np.sqrt(finite_size(center)) + root)
            return root if name.startswith("stddev") else squared
        case "deriv" | "predict_linear":
            first, last = segments.times[segments.lo], segments.times[segments.hi - 1]
            span, each = (last - first) / SECOND, widest + rounding(largest)
            each = np.where(np.isfinite(4 * count * largest * (span + 1)), each, np.inf)
            slope: Floats = each * np.sqrt(2 * count) / span
            if name == "deriv":
                return slope
            horizon = statistic.arguments[1]
            ahead = inputs[1].cells.center if horizon is None else np.array([horizon])
            since = np.abs(per_cell(frame.times, segments.present) - first) / SECOND
            run = span + since + per_cell(finite_size(ahead), segments.present)
            return each + slope * run
        case "rate" | "increase" | "delta" | "irate" | "changes" | "resets":
            assert isinstance(inputs[0].places, Matrix)
            seconds = inputs[0].places.length / SECOND
            return _counter_radius(name, members, center, moved, largest, seconds)
        case _:
            raise UndecidableError


def _counter_radius(
    name: str, members: Members, center: Floats, moved: Floats, largest: Floats, seconds: float
) -> Floats:
    cells = members.cells
    low, high, loose = cells.low, cells.high, cells.loose
    apart = (high[:-1] < low[1:]) | (high[1:] < low[:-1])
    # Where neighbours may swap, a reset may come or go.
    swaps = members.count_neighbours((loose[:-1] | loose[1:]) & ~apart)
    if name in ("changes", "resets"):
        return swaps
    if name == "irate":
        return np.where(swaps > 0, np.inf, 2 * moved * SECOND)
    own = rounding(finite_size(center))
    if name == "delta":
        return own + 2 * _MAX_STRETCH * moved
    resets = members.count_neighbours(cells.center[1:] < cells.center[:-1])
    change = (resets + 3) * moved + rounding(2 * resets * largest)
    # Only a counter that starts at zero or above is kept from being extrapolated below it.
    fragile = (swaps > 0) | (loose & (low < 0) & (high >= 0))[members.segments.lo]
    return np.where(
        fragile, np.inf, own + _MAX_STRETCH * change / (seconds if name == "rate" else 1)
    )
