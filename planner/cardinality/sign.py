"""Which results cannot be negative. Error contracts rest on this, so it never guesses."""

from collections.abc import Sequence
from math import copysign

from planner import operators as op
from planner.analysis.chains import LE_BUCKETS
from planner.analysis.statistics import QUANTILES
from planner.functions.frequency import Frequency

_ALWAYS = frozenset(
    [
        "abs",
        "absent",
        "absent_over_time",
        "changes",
        "count",
        "count_over_time",
        "count_values",
        "exp",
        "group",
        "mad_over_time",
        "present_over_time",
        "resets",
        "stddev",
        "stddev_over_time",
        "stdvar",
        "stdvar_over_time",
        "stddev_samp",
        "stdvar_samp",
        "distinct_over_time",
        *Frequency,
    ]
)
_IF_ALL_ARGUMENTS_ARE = frozenset(
    [
        "+",
        "*",
        "or",
        "avg",
        "avg_over_time",
        "bottomk",
        "ceil",
        "clamp",
        "clamp_max",
        "first_over_time",
        "floor",
        "increase",
        "irate",
        "label_join",
        "label_replace",
        "last_over_time",
        "limitk",
        "max",
        "max_over_time",
        "min",
        "min_over_time",
        "rate",
        "scalar",
        "sort",
        "sort_by_label",
        "sort_by_label_desc",
        "sort_desc",
        "sqrt",
        "sum",
        "sum_over_time",
        "topk",
        "vector",
        LE_BUCKETS,
    ]
)


def non_negative(operator: op.Function | op.Aggregate | op.Binary, inputs: Sequence[bool]) -> bool:
    """Whether the operator's values are all at least zero (or NaN), given that of its inputs."""
    rest = iter(inputs)
    # -0.0 counts as negative, since dividing by it gives -Inf.
    signs = [
        next(rest) if each is None else isinstance(each, str) or copysign(1, each) > 0
        for each in operator.arguments
    ]
    match operator:
        case op.Binary(returns_bool=True):
            return True
        case op.Binary(matching=m) if m and min(m.fill_left or 0, m.fill_right or 0) < 0:
            return False
        case op.Binary("and" | "unless"):
            return signs[0]
        case op.Binary("/"):
            return all(signs)
        case _ if operator.name in op.COMPARISONS:
            return all(inputs)
        case _ if operator.name in QUANTILES | {"quantile_over_time"}:
            return all(signs) and operator.arguments[0] is not None
        case op.Function("clamp_min"):
            return any(signs)
        case _:
            return operator.name in _ALWAYS or (
                operator.name in _IF_ALL_ARGUMENTS_ARE and all(signs)
            )
