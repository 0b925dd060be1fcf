"""MetricsQL's extra functions, in terms of PromQL's wherever that can be done.

What is lowered to PromQL shares its work with PromQL, and every rule applies to it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import promql_parser as ast

from planner import operators as op
from planner.analysis.chains import LE_BUCKETS, VMRANGE
from planner.analysis.statistics import QUANTILES
from planner.frontend.promql.building import Value, call, earlier, operate
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr, walk
from planner.ir.time import SECOND, EvaluationEdge


@dataclass(frozen=True, slots=True)
class Extension:
    lower: Callable[..., Value]
    takes: tuple[ast.ValueType, ...] = (ast.ValueType.Matrix,)


def with_le(buckets: Expr) -> Expr:
    """Classic buckets, from ones that may be labelled `vmrange`.

    An aggregation that drops the label is left alone, and so is the same group as in PromQL.
    """
    match buckets.operator:
        case op.Aggregate("sum" | "avg" | "min" | "max", keys) if not keys.keeps(VMRANGE):
            return buckets
        case _:
            return call(LE_BUCKETS, buckets)


def _histogram_share(bound: Value, buckets: Expr) -> Value:
    share = call("histogram_fraction", -math.inf, bound, with_le(buckets))
    # A histogram with no observations has no share, where its fraction is NaN.
    return operate(">", share, -math.inf)


def _lag(samples: Expr) -> Value:
    assert isinstance(samples.operator, op.Range)
    window = samples.operator.window
    match window.at:
        case None:
            now: Value = call("time")
        case EvaluationEdge():
            now = call("start" if window.at is EvaluationEdge.START else "end")
        case _:
            now = window.at / SECOND
    seconds = operate("-", earlier(now, window.offset), call("ts_of_last_over_time", samples))
    # Unix seconds as floats are off by up to 1e-7, and the true difference is whole milliseconds.
    return call("round", seconds, 1 / SECOND)


def _range_over_time(samples: Expr) -> Value:
    return operate("-", call("max_over_time", samples), call("min_over_time", samples))


EXTENSIONS: Mapping[str, Extension] = {
    "distinct_over_time": Extension(partial(call, "distinct_over_time")),
    "histogram_share": Extension(_histogram_share, (ast.ValueType.Scalar, ast.ValueType.Vector)),
    "lag": Extension(_lag),
    "median_over_time": Extension(partial(call, "quantile_over_time", 0.5)),
    "range_over_time": Extension(_range_over_time),
    "tfirst_over_time": Extension(partial(call, "ts_of_first_over_time")),
    "tlast_over_time": Extension(partial(call, "ts_of_last_over_time")),
    "tmax_over_time": Extension(partial(call, "ts_of_max_over_time")),
    "tmin_over_time": Extension(partial(call, "ts_of_min_over_time")),
}

_NOT_IN_PROMQL = frozenset(
    {*EXTENSIONS, LE_BUCKETS, *Frequency, "stddev_samp", "stdvar_samp", *QUANTILES} - {"quantile"}
)


def is_promql(expr: Expr) -> bool:
    """Whether PromQL can say it, in whichever language it was written."""
    return all(_is_promql(each.operator) for each in walk(expr))


def _is_promql(operator: op.Operator) -> bool:
    match operator:
        case op.Scan(selection):
            return not selection.any_of and selection.rows is None
        case op.Function(name) | op.Aggregate(name):
            return name not in _NOT_IN_PROMQL
        case _:
            return isinstance(operator, op.Steps | op.Range | op.Latest | op.Constant | op.Binary)
