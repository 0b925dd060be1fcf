"""MetricsQL's extra functions, in terms of PromQL's wherever that can be done.

What is lowered to PromQL shares its work with PromQL, and every rule applies to it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from planner import operators as op
from planner.frontend.promql.building import Value, call, earlier, operate
from planner.functions.definition import Language
from planner.functions.histograms import LE_BUCKETS, VMRANGE
from planner.functions.parameters import BUCKETS, RANGE, Parameter, number
from planner.ir.expr import Expr, walk
from planner.ir.time import SECOND, EvaluationEdge


@dataclass(frozen=True, slots=True)
class Extension:
    lower: Callable[..., Value]
    doc: str
    takes: tuple[Parameter, ...] = (RANGE,)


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


def _renamed(name: str) -> Extension:
    return Extension(partial(call, name), f"`{name}(range)`")


EXTENSIONS: Mapping[str, Extension] = {
    "histogram_share": Extension(
        _histogram_share,
        "`histogram_fraction(-Inf, le, buckets)`, without its NaNs",
        (number("le", 0.25, 1.0), BUCKETS),
    ),
    "lag": Extension(
        _lag, "`time() - ts_of_last_over_time(range)`, less any offset, rounded to 1 ms"
    ),
    "median_over_time": Extension(
        partial(call, "quantile_over_time", 0.5), "`quantile_over_time(0.5, range)`"
    ),
    "range_over_time": Extension(_range_over_time, "`max_over_time(range) - min_over_time(range)`"),
    "tfirst_over_time": _renamed("ts_of_first_over_time"),
    "tlast_over_time": _renamed("ts_of_last_over_time"),
    "tmax_over_time": _renamed("ts_of_max_over_time"),
    "tmin_over_time": _renamed("ts_of_min_over_time"),
}


def is_promql(expr: Expr) -> bool:
    """Whether PromQL can say it, in whichever language it was written."""
    return all(_is_promql(part.operator) for part in walk(expr))


def _is_promql(operator: op.Operator) -> bool:
    match operator:
        case op.Scan(selection):
            return not selection.any_of and selection.rows is None
        case op.Call(name=name, definition=definition):
            return definition.language is Language.PROMQL or name == op.NEGATE
        case _:
            return isinstance(operator, op.Steps | op.Range | op.Latest | op.Constant)
