"""Which labels a result can have, whatever the data. "Yes" may only mean "cannot tell"."""

from collections.abc import Sequence

from planner import operators as op
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.selection import METADATA_LABELS

SELECTING = frozenset({"topk", "bottomk", "limitk", "limit_ratio"})
"""The aggregations that pass some of their input's series on as they are."""
ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "^"})
"""The operators that drop a metric's name. `atan2` does not on every version of Prometheus."""

_KEEP_NAME = op.ORDERINGS | {"first_over_time", "last_over_time", "label_replace", "label_join"}


def may_have(result: Expr, label: str) -> bool:
    """Whether a series of a PromQL expression could have the label.

    >>> from planner.ir.selection import Selection
    >>> samples = Expr(op.Scan(Selection("x")))
    >>> may_have(samples, "job"), may_have(Expr(op.Aggregate("sum"), (samples,)), "job")
    (True, False)
    """
    origins = postorder([result], lambda expr: _inherits_from(expr, label))
    return any(_sets(expr, label) for expr in origins)


def _sets(expr: Expr, label: str) -> bool:
    match expr.operator:
        case op.Scan() | op.Function("info"):
            return True
        case op.Function("absent" | "absent_over_time", (_, *names_and_values)):
            return label in names_and_values[::2]
        case op.Function("label_replace" | "label_join" | "histogram_quantiles", (_, target, *_)):
            return target == label
        case op.Aggregate("count_values", _, (target, _)):
            return target == label
        case _:
            return False


def _inherits_from(expr: Expr, label: str) -> Sequence[Expr]:
    name = label in METADATA_LABELS
    match expr.operator:
        case _ if expr.type is ValueType.SCALAR:
            return ()
        case op.Latest(timestamps=True, named=False) if name:
            return ()
        case op.Function("absent" | "absent_over_time"):
            return ()
        case op.Function(function) if name and function not in _KEEP_NAME:
            return ()
        case op.Aggregate(function, grouping) if function not in SELECTING:
            return expr.inputs if grouping.keeps(label) else ()
        case op.Binary("and" | "unless"):
            return expr.inputs[:1]
        case op.Binary(sign, _, matching, returns_bool) if name:
            included = matching is not None and label in matching.include
            return () if (sign in ARITHMETIC or returns_bool) and not included else expr.inputs
        case _:
            return expr.inputs
