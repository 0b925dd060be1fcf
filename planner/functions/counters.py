"""How each series changes within a window."""

from functools import partial
from typing import Any

from planner.functions.accumulators import CHANGES, COUNTER, LAST_TWO
from planner.functions.definition import Sign, function
from planner.functions.folds import several
from planner.functions.kernels import Accumulated, Code, radius
from planner.functions.parameters import COUNTERS, RANGE
from planner.ir.lazy import kernel


def _extrapolated(name: str, **how: bool) -> Accumulated:
    read = partial(kernel("over_time", "extrapolate"), **how)
    return Accumulated(COUNTER, read, radius(name), several)


def _of_last_two(read: Code, bound: str) -> Accumulated:
    def has_two(state: Any) -> Any:
        return state.previous_time < state.last_time

    return Accumulated(LAST_TWO, read, radius(bound), has_two)


DEFINITIONS = (
    function(
        "rate",
        "the increase per second",
        [COUNTERS],
        _extrapolated("rate", resets=True, per_second=True),
        Sign.LIKE_ALL,
        linear=True,
    ),
    function(
        "increase",
        "the rise across resets, extrapolated to the window's edges",
        [COUNTERS],
        _extrapolated("increase", resets=True, per_second=False),
        Sign.LIKE_ALL,
    ),
    function(
        "delta",
        "the last value less the first, extrapolated to the window's edges",
        [RANGE],
        _extrapolated("delta", resets=False, per_second=False),
        Sign.ANY,
    ),
    function(
        "irate",
        "the increase per second between the last two samples",
        [COUNTERS],
        _of_last_two(kernel("over_time", "last_rate"), "last_rate"),
        Sign.LIKE_ALL,
    ),
    function(
        "idelta",
        "the last value less the one before",
        [RANGE],
        _of_last_two(lambda state, _: state.last - state.previous, "two_values"),
        Sign.ANY,
    ),
    function(
        "changes",
        "how often the value changes",
        [RANGE],
        Accumulated(CHANGES, lambda state, _: state.changes, radius("swaps")),
        Sign.NON_NEGATIVE,
    ),
    function(
        "resets",
        "how often the value falls",
        [COUNTERS],
        Accumulated(CHANGES, lambda state, _: state.resets, radius("swaps")),
        Sign.NON_NEGATIVE,
    ),
)
