"""A statistic's own rounding, plus the most that its members' radii can move it.

Each definition in `planner.functions` names one of these. Rounding enters here, and nowhere else.
"""

import numpy as np

from planner.arrays import Floats
from planner.checking.answers.bounded import finite_size, rounding
from planner.checking.answers.folds import Fold
from planner.ir.time import SECOND
from planner.runtime.segments import per_cell
from planner.runtime.values import Matrix

_MAX_STRETCH = 3.2
"""Extrapolation adds at most 1.1 intervals at each end of at least one."""
_LEAST_ROOT = 1e-150
"""A smaller deviation's square underflows."""


def none(fold: Fold) -> Floats:
    """For what does not depend on values."""
    return np.zeros(len(fold.count))


def exact(fold: Fold) -> Floats:
    """For what every plan computes alike, and any change in a value may change by any amount."""
    return np.where(fold.widest > 0, np.inf, 0.0)


def relative(fold: Fold) -> Floats:
    """As `exact`, where plans round differently but nothing cancels. This is the default."""
    return exact(fold) + rounding(finite_size(fold.center))


def total(fold: Fold) -> Floats:
    return fold.members.reduce(np.add, fold.members.cells.radius) + rounding(_sizes(fold))


def mean(fold: Fold) -> Floats:
    return fold.widest + rounding(_sizes(fold) / fold.count)


def first(fold: Fold) -> Floats:
    return fold.members.cells.radius[fold.members.segments.lo]


def last(fold: Fold) -> Floats:
    return fold.members.cells.radius[fold.members.segments.hi - 1]


def one_value(fold: Fold) -> Floats:
    return fold.moved


def two_values(fold: Fold) -> Floats:
    return 2 * fold.moved


def distinct(fold: Fold) -> Floats:
    return np.where(fold.widest > 0, fold.count - 1, 0.0)


def smoothed(fold: Fold) -> Floats:
    return 4 * fold.count * fold.count * fold.moved


def deviation(fold: Fold, of_sample: bool = False) -> Floats:
    largest, widest = fold.largest, fold.widest
    root = np.where(largest + widest > 0, widest + rounding(largest) + _LEAST_ROOT, 0.0)
    root = np.where(np.isfinite(4 * fold.count * largest * largest), root, np.inf)
    widened: Floats = root * (np.sqrt(2) if of_sample else 1)
    return widened


def variance(fold: Fold, of_sample: bool = False) -> Floats:
    root = deviation(fold, of_sample)
    squared: Floats = root * (2 * np.sqrt(finite_size(fold.center)) + root)
    return squared


def slope(fold: Fold) -> Floats:
    span, of_value = _regression(fold)
    return of_value * np.sqrt(2 * fold.count) / span


def prediction(fold: Fold) -> Floats:
    segments, horizon = fold.members.segments, fold.statistic.arguments[1]
    span, of_value = _regression(fold)
    ahead = fold.inputs[1].cells.center if horizon is None else np.array([horizon])
    since = np.abs(per_cell(fold.frame.times, segments.present) - segments.times[segments.lo])
    run = span + since / SECOND + per_cell(finite_size(ahead), segments.present)
    return of_value + slope(fold) * run


def swaps(fold: Fold) -> Floats:
    """Where neighbours may swap, a reset may come or go."""
    cells = fold.members.cells
    apart = (cells.high[:-1] < cells.low[1:]) | (cells.high[1:] < cells.low[:-1])
    return fold.members.count_neighbours((cells.loose[:-1] | cells.loose[1:]) & ~apart)


def last_rate(fold: Fold) -> Floats:
    return np.where(swaps(fold) > 0, np.inf, 2 * fold.moved * SECOND)


def delta(fold: Fold) -> Floats:
    return rounding(finite_size(fold.center)) + 2 * _MAX_STRETCH * fold.moved


def increase(fold: Fold, seconds: float = 1.0) -> Floats:
    members, cells = fold.members, fold.members.cells
    resets = members.count_neighbours(cells.center[1:] < cells.center[:-1])
    change = (resets + 3) * fold.moved + rounding(2 * resets * fold.largest)
    # Only a counter that starts at zero or above is kept from being extrapolated below it.
    near_zero = (cells.loose & (cells.low < 0) & (cells.high >= 0))[members.segments.lo]
    radius = rounding(finite_size(fold.center)) + _MAX_STRETCH * change / seconds
    return np.where((swaps(fold) > 0) | near_zero, np.inf, radius)


def rate(fold: Fold) -> Floats:
    window = fold.inputs[0].places
    assert isinstance(window, Matrix)
    return increase(fold, window.length / SECOND)


def _sizes(fold: Fold) -> Floats:
    return fold.members.reduce(np.add, finite_size(fold.members.cells.center))


def _regression(fold: Fold) -> tuple[Floats, Floats]:
    """The seconds that the samples span, and the error of one value."""
    segments = fold.members.segments
    span = (segments.times[segments.hi - 1] - segments.times[segments.lo]) / SECOND
    overflows = ~np.isfinite(4 * fold.count * fold.largest * (span + 1))
    return span, np.where(overflows, np.inf, fold.widest + rounding(fold.largest))
