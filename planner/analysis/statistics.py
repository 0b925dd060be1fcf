"""Which statistics can be read from which mergeable state."""

from planner import operators as op
from planner.functions import AGGREGATIONS
from planner.functions.accumulators import LATEST, Accumulator
from planner.functions.definition import Quantile, Sorts
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.ir.time import Window

QUANTILES = frozenset(
    name for name, definition in AGGREGATIONS.items() if isinstance(definition.statistic, Quantile)
)


def accumulator_for(operator: op.Operator) -> Accumulator | None:
    """The exact state that answers the operator."""
    if isinstance(operator, op.Latest):
        return LATEST
    return operator.accumulator if isinstance(operator, op.Call) else None


def combiner_of(operator: op.Operator) -> str | None:
    """The aggregation by which an aggregation's values for some parts give that for the whole."""
    return operator.definition.combiner if isinstance(operator, op.Aggregate) else None


def quantile_of(operator: op.Operator) -> float | None:
    """The φ of a quantile, where it is a literal in [0, 1]."""
    match operator:
        case op.Call(arguments=(float(phi), None)) if 0 <= phi <= 1:
            return phi if isinstance(operator.definition.statistic, Quantile) else None
        case _:
            return None


def frequency_of(operator: op.Operator) -> Frequency | None:
    statistic = operator.definition.statistic if isinstance(operator, op.Call) else None
    return statistic if isinstance(statistic, Frequency) else None


def top_count(operator: op.Operator) -> int | None:
    """The k of a `topk` or `bottomk`, where it is a literal."""
    match operator:
        case op.Aggregate(_, _, (float(k), None)) if 1 <= k < 2**53:
            return int(k) if operator.definition.sorts is Sorts.HEAP else None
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
    ranges = (
        operand.operator for operand in statistic.inputs if isinstance(operand.operator, op.Range)
    )
    return next((range_.window for range_ in ranges), None)
