"""Kernels that serve both over time and across series."""

from typing import Any

from planner.functions import accumulators as states
from planner.functions.kernels import Accumulated, Collected, numpy, radius
from planner.ir.lazy import kernel

sqrt = numpy("sqrt")

SUM = Accumulated(states.SUM, lambda state, _: state.over(1), radius("total"))
AVG = Accumulated(states.AVG, lambda state, _: state.value, radius("mean"))
COUNT = Accumulated(states.COUNT, lambda state, _: state.count, radius("none"))
MIN = Accumulated(states.MIN, lambda state, _: state.value, radius("one_value"))
MAX = Accumulated(states.MAX, lambda state, _: state.value, radius("one_value"))
STDVAR = Accumulated(states.VARIANCE, lambda s, _: s.squares / s.count, radius("variance"))
STDDEV = Accumulated(states.VARIANCE, lambda s, _: sqrt(s.squares / s.count), radius("deviation"))
QUANTILE = Collected(kernel("quantiles", "quantile"), radius("one_value"))


def several(state: Any) -> Any:
    return state.count > 1
