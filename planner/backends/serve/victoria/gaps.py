"""How old a sample may be and still count. Each series has its own limit, from its interval."""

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


def allowed_gaps(shortest: int, longest: int) -> tuple[int, int]:
    """The least and the greatest for any interval between the two.

    >>> allowed_gaps(15_000, 17_000)
    (20001, 24000)
    """
    intervals = np.concatenate([_LIMITS, _LIMITS + 1]).clip(shortest, longest)
    gaps = allowed_gap(np.append(intervals, [shortest, longest]))
    return int(gaps.min()), int(gaps.max())
