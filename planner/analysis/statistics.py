"""Which statistics can be read from which mergeable state."""

from planner import operators as op
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.ir.time import Window
from planner.operators import Accumulator

_OVER_TIME = {
    "sum_over_time": Accumulator.SUM,
    "count_over_time": Accumulator.COUNT,
    "present_over_time": Accumulator.COUNT,
    "absent_over_time": Accumulator.COUNT,
    "min_over_time": Accumulator.MIN,
    "max_over_time": Accumulator.MAX,
    "avg_over_time": Accumulator.AVG,
    "stddev_over_time": Accumulator.VARIANCE,
    "stdvar_over_time": Accumulator.VARIANCE,
    "last_over_time": Accumulator.LAST,
    "ts_of_last_over_time": Accumulator.LAST,
    "irate": Accumulator.LAST_TWO,
    "idelta": Accumulator.LAST_TWO,
    "rate": Accumulator.COUNTER,
    "increase": Accumulator.COUNTER,
    "delta": Accumulator.COUNTER,
    "first_over_time": Accumulator.COUNTER,
    "ts_of_first_over_time": Accumulator.COUNTER,
    "changes": Accumulator.CHANGES,
    "resets": Accumulator.CHANGES,
    "deriv": Accumulator.REGRESSION,
    "predict_linear": Accumulator.REGRESSION,
}
_ACROSS_SERIES = {
    "sum": Accumulator.SUM,
    "count": Accumulator.COUNT,
    "min": Accumulator.MIN,
    "max": Accumulator.MAX,
    "avg": Accumulator.AVG,
    "stddev": Accumulator.VARIANCE,
    "stdvar": Accumulator.VARIANCE,
    "stddev_samp": Accumulator.VARIANCE,
    "stdvar_samp": Accumulator.VARIANCE,
}
QUANTILES = frozenset({"quantile", "quantile_disc", "quantile_exact"})
"""Of n sorted values counted from 0, these take the place φ(n - 1), interpolated; the place
⌈φn⌉ - 1, as SQL's `percentile_disc` does; and ⌊φn⌋, as ClickHouse's `quantileExact` does."""


def accumulator_for(operator: op.Operator) -> Accumulator | None:
    """The exact state that answers the operator. A computed parameter rules one out."""
    match operator:
        case op.Latest():
            return Accumulator.LATEST
        case op.Function(name, arguments) if arguments.count(None) == 1:
            return _OVER_TIME.get(name)
        case op.Aggregate(name):
            return _ACROSS_SERIES.get(name)
        case _:
            return None


def quantile_of(operator: op.Operator) -> float | None:
    """The φ of a quantile, where it is a literal in [0, 1]."""
    match operator:
        case op.Function("quantile_over_time", (float(phi), None)) if 0 <= phi <= 1:
            return phi
        case op.Aggregate(name, _, (float(phi), None)) if name in QUANTILES and 0 <= phi <= 1:
            return phi
        case _:
            return None


def frequency_of(operator: op.Operator) -> Frequency | None:
    match operator:
        case op.Function("distinct_over_time"):
            return Frequency.DISTINCT
        case op.Aggregate(name) if name in tuple(Frequency):
            return Frequency(name)
        case _:
            return None


def top_count(operator: op.Operator) -> int | None:
    """The k of a `topk` or `bottomk`, where it is a literal."""
    match operator:
        case op.Aggregate("topk" | "bottomk", _, (float(k), None)) if 1 <= k < 2**53:
            return int(k)
        case _:
            return None


def state_of(statistic: Expr, summary: op.Summary) -> Expr:
    """The state from which `statistic` can be read."""
    (values,) = statistic.inputs
    match statistic.operator:
        case op.Latest(window):
            return Expr(op.SummaryAgg(summary), (Expr(op.Range(window), (values,)),))
        case op.Aggregate(_, grouping):
            return Expr(op.SummaryAgg(summary, grouping), (values,))
        case _:
            return Expr(op.SummaryAgg(summary), (values,))


def window_of(statistic: Expr) -> Window | None:
    """The window that a statistic is taken over. There is none across series."""
    if isinstance(statistic.operator, op.Latest):
        return statistic.operator.window
    ranges = (each.operator for each in statistic.inputs if isinstance(each.operator, op.Range))
    return next((each.window for each in ranges), None)
