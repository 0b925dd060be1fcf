"""Functions of a range."""

import numpy as np

from planner.arrays import Columns, Floats, fold
from planner.ir.time import SECOND
from planner.runtime import accumulators
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.finalize import Place
from planner.runtime.segments import Segments


def extrapolate(
    state: accumulators.Counter, at: Place, *, resets: bool, per_second: bool
) -> Floats:
    """The change between the outermost samples, stretched towards the window's edges."""
    ends, length = at.window
    change = state.last - state.first
    sampled = (state.last_time - state.first_time) / SECOND
    interval = sampled / (state.count - 1)

    def reach(gap: Floats) -> Floats:
        # A series that stops well short of an edge is taken to end half an interval further on.
        return np.where(gap >= interval * 1.1, interval / 2, gap)

    before = reach((state.first_time - (ends - length)) / SECOND)
    after = reach((ends - state.last_time) / SECOND)
    if resets:
        change = change + state.lost
        # A counter cannot have been negative.
        to_zero = sampled * (state.first / change)
        before = np.where((change > 0) & (state.first >= 0) & (to_zero < before), to_zero, before)
    factor = (sampled + before + after) / sampled
    stretched: Floats = change * (factor / (length / SECOND) if per_second else factor)
    return stretched


def last_rate(state: accumulators.LastTwo, at: Place) -> Floats:
    rise = np.where(state.last < state.previous, state.last, state.last - state.previous)
    return rise / ((state.last_time - state.previous_time) / SECOND)


def predict(state: accumulators.Regression, at: Place) -> Floats:
    (ahead,) = at.numbers
    run = (at.times - state.first_time) / SECOND - state.mean_time + ahead
    return state.first + (state.mean + state.products / state.squares * run)


def distinct(segments: Segments) -> Floats:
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
    entering, leaving = (np.bincount(edges, minlength=len(lo) + 1) for edges in (first, stop))
    return (entering - leaving).cumsum()[:-1].astype(np.float64)


def time_of_greatest(segments: Segments, sign: int) -> Floats:
    def greater(earlier: Columns, later: Columns) -> Columns:
        replaced = (later[0] >= earlier[0]) | np.isnan(earlier[0])
        return [np.where(replaced, new, old) for old, new in zip(earlier, later, strict=True)]

    samples = [sign * segments.values, segments.times]
    return fold(greater, samples, segments.lo, segments.hi)[1] / SECOND


def smooth(segments: Segments, smoothing: Floats, trend: Floats) -> Floats:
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
