"""Functions of a range."""

from collections.abc import Sequence

import numpy as np

from planner import operators as op
from planner.analysis.statistics import accumulator_for
from planner.arrays import Columns, Floats, fold
from planner.errors import InvariantError
from planner.ir.time import SECOND
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.kernels import summarize
from planner.runtime.kernels.finalize import Span, finalize, named_for
from planner.runtime.kernels.quantiles import median_absolute_deviation, quantile
from planner.runtime.segments import Segments, per_cell, windows
from planner.runtime.values import Matrix, Vector


def over_time(
    function: op.Function, matrix: Matrix, numbers: Sequence[Floats], frame: Frame
) -> Vector:
    """`numbers` are the scalar arguments, each with a value for every step."""
    if accumulator := accumulator_for(op.Function(function.name)):
        states = summarize.over_time(accumulator, matrix, frame)
        return finalize(function, states, Span(matrix.ends, matrix.length), *numbers)
    segments = windows(matrix)
    kept = segments.present
    match function.name, [per_cell(each, kept) for each in numbers]:
        case "quantile_over_time", [phi]:
            values = quantile(phi, segments)
        case "mad_over_time", []:
            values = median_absolute_deviation(segments)
        case "distinct_over_time", []:
            values = _distinct(segments)
        case "ts_of_min_over_time", []:
            values = _time_of_greatest(-segments.values, segments)
        case "ts_of_max_over_time", []:
            values = _time_of_greatest(segments.values, segments)
        case "double_exponential_smoothing", [smoothing, trend]:
            values = _smooth(segments, smoothing, trend)
            kept = kept.copy()
            kept[segments.present] = segments.hi - segments.lo > 1
        case _:
            raise InvariantError("runtime", f"{function.name} is not a function of a range")
    vector = Vector.scatter(frame.times, segments.labels, segments.present, values)
    return named_for(function, vector.where(kept))


def _distinct(segments: Segments) -> Floats:
    """How many different values each window has. NaN is one value, and so are 0 and -0.

    A sample counts in the windows that hold it and not the last equal one before it. Neither edge
    of a window moves back, so those are neighbours, and overlap costs nothing.
    """
    lo, hi = segments.lo, segments.hi
    kinds = np.unique(segments.values, return_inverse=True)[1]
    places = np.argsort(kinds, kind="stable")
    previous = np.where(np.diff(kinds[places], prepend=-1) == 0, np.roll(places, 1), -1)
    first = np.maximum(np.searchsorted(lo, previous, "right"), np.searchsorted(hi, places, "right"))
    stop = np.maximum(first, np.searchsorted(lo, places, "right"))
    entering, leaving = (np.bincount(each, minlength=len(lo) + 1) for each in (first, stop))
    return (entering - leaving).cumsum()[:-1].astype(np.float64)


def _time_of_greatest(values: Floats, segments: Segments) -> Floats:
    def greater(earlier: Columns, later: Columns) -> Columns:
        replaced = (later[0] >= earlier[0]) | np.isnan(earlier[0])
        return [np.where(replaced, new, old) for old, new in zip(earlier, later, strict=True)]

    return fold(greater, [values, segments.times], segments.lo, segments.hi)[1] / SECOND


def _smooth(segments: Segments, smoothing: Floats, trend: Floats) -> Floats:
    for name, factors in (("smoothing", smoothing), ("trend", trend)):
        if len(wrong := factors[(factors <= 0) | (factors >= 1)]):
            raise EvaluationError(f"invalid {name} factor {wrong[0]:g}: it must be in (0, 1)")
    values, lo, hi = segments.values, segments.lo, segments.hi
    level = values[lo]
    slope = values[np.minimum(lo + 1, hi - 1)] - level
    active, offset = np.arange(len(lo)), 1
    while len(active := active[lo[active] + offset < hi[active]]):
        old, weight, pull = level[active], smoothing[active], trend[active]
        new = weight * values[lo[active] + offset] + (1 - weight) * (old + slope[active])
        level[active], slope[active] = new, pull * (new - old) + (1 - pull) * slope[active]
        offset += 1
    return level
