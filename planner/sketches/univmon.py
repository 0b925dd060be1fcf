"""UnivMon: a distinct count, an L2 norm and an entropy from one state.

Level j sees the values whose hash starts with j zeros, so each sees half of the one before. The
last level is the first with no more distinct values than a level has counters, and is a table of
their exact counts. Each level above it is a Count Sketch, with a heap of its most frequent values.
The parameter is the width of a row of counters.

Entropy has no bound. It can be as near zero as it likes, and what is proved of universal sketches
is asymptotic, with constants that no listed size meets.
"""

from math import ceil, comb, inf, log, log2, sqrt

from planner.analysis.statistics import frequency_of
from planner.functions.frequency import Frequency
from planner.ir.target import ErrorKind
from planner.sketches.family import Family, listed_sizes

ROWS = 5
"""It is odd, so that they have a median."""
_MAJORITY = ROWS // 2 + 1


def table_room(width: float) -> int:
    return ROWS * int(width)


def heap_room(width: float) -> int:
    return int(width) // 4


def distinct_error(width: float, failure_probability: float) -> float:
    """The estimate is 2^j times the values of the last level, j.

    Take the first level that expects at most room / (1 + ε) values, and so more than half of that.
    If it and all above it are within ε of what they expect, the last level is one of them. By
    Chernoff's bound one that expects μ is not with probability at most 2 exp(-ε²μ / (2 + ε)), and
    since μ doubles upwards, all of them together have at most twice the first one's. This solves
    ε² room = 2 (1 + ε)(2 + ε) ln(4 / δ).

    >>> round(distinct_error(554, 0.01), 3)  # 0.01 × 2,770 ≈ 2 × 1.1 × 2.1 × 5.99
    0.1
    """
    c = 2 * log(4 / failure_probability) / table_room(width)
    return (3 * c + sqrt(c * c + 8 * c)) / (2 * (1 - c)) if c < 1 else inf


def l2_error(width: float, failure_probability: float) -> float:
    """The estimate is the root of the median row's sum of squares, on the first level.

    A row's sum has the mean L2² and a relative variance of at most 2 / width, so by Chebyshev's
    inequality it is off by a share η with probability at most p = 2 / (width η²). The median is off
    only if most rows are, which has probability at most C(ROWS, majority) × p ** majority.

    >>> round(l2_error(2000, 0.01), 4)  # p = 0.1, η = 0.1, and 1 - √0.9
    0.0513
    """
    p = (failure_probability / comb(ROWS, _MAJORITY)) ** (1 / _MAJORITY)
    share = sqrt(2 / (width * p))
    return 1 - sqrt(1 - share) if share < 1 else inf


def held(width: float, distinct: float) -> float:
    """How many words it holds: a counter or a key on a heap is one, and a row of the table two."""
    room = table_room(width)
    levels = max(0, ceil(log2(distinct / room)))
    return levels * (room + heap_room(width)) + 2 * distinct / (1 << levels)


UNIVMON = Family(
    name="univmon",
    summary="Estimates a distinct count, an L2 norm and (with no guarantee) an entropy, together.",
    answers=lambda operator: frequency_of(operator) is not None,
    parameters=listed_sizes(
        lambda *at: max(distinct_error(*at), l2_error(*at)), range(1, 10_000_000)
    ),
    spell=lambda size: f"UnivMon(width={size.parameter:.0f}, depth={ROWS})",
    metric=ErrorKind.RELATIVE,
    error={Frequency.DISTINCT: distinct_error, Frequency.L2: l2_error},
    bounds="the number of distinct values, or the L2 norm of their counts",
    random=True,
    needs_non_negative=False,
    items=lambda width, seen: held(width, seen.distinct),
    item_bytes=8,
    update_cost=lambda units: units.univmon_update,
    sorts_to_read=False,
)
