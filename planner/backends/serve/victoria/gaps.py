"""How old a sample may be and still count. Each series has its own limit, from its interval."""

from itertools import pairwise

import numpy as np

from planner.arrays import Ints
from planner.ir.time import MINUTE, SECOND

LEAD = 5 * MINUTE
"""How far before its first window a query reads."""
INTERVALS, QUANTILE = 20, 0.6
"""A series' interval is taken to be this quantile of the first intervals that the query reads."""
_LIMITS = np.array([2, 4, 8, 16, 32]) * SECOND
_SLACK = np.array([4, 2, 1, 0.5, 0.25, 0.125])
"""Up to each limit on the interval, the share of it by which the next sample may be late."""


def allowed_gap(intervals: Ints) -> Ints:
    """
    >>> allowed_gap(np.array([1000, 15_000, 60_000])).tolist()
    [5000, 22500, 67500]
    """
    slack: Ints = (intervals * _SLACK[_LIMITS.searchsorted(intervals)]).astype(np.int64)
    return intervals + slack


def gap_for(interval: int) -> int:
    return int(allowed_gap(np.array([interval]))[0])


def gap_of(times: Ints, step: int) -> int:
    """For a series of which a query reads these samples. With one, the step is its interval.

    >>> gap_of(np.array([0, 15, 30, 45, 900]) * 1000, 60_000), gap_of(np.array([0]), 60_000)
    (22500, 67500)
    """
    interval = 0
    if intervals := sorted(b - a for a, b in pairwise(times[: INTERVALS + 1].tolist())):
        below, weight = divmod(QUANTILE * (len(intervals) - 1), 1)
        lower, upper = intervals[int(below)], intervals[min(int(below) + 1, len(intervals) - 1)]
        interval = int(lower * (1 - weight) + upper * weight)
    return gap_for(interval or step)


def allowed_gaps(shortest: int, longest: int) -> tuple[int, int]:
    """The least and the greatest for any interval between the two.

    >>> allowed_gaps(15_000, 17_000)
    (20001, 24000)
    """
    intervals = np.concatenate([_LIMITS, _LIMITS + 1]).clip(shortest, longest)
    gaps = allowed_gap(np.append(intervals, [shortest, longest]))
    return int(gaps.min()), int(gaps.max())
