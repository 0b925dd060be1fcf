"""Which labels a result can have, whatever the data. "Yes" may only mean "cannot tell"."""

from collections.abc import Sequence

from planner import operators as op
from planner.ir.expr import Expr, ValueType, postorder


def may_have(result: Expr, label: str) -> bool:
    """Whether a series of a PromQL expression could have the label.

    >>> from planner.ir.selection import Selection
    >>> samples = Expr(op.Scan(Selection("x")))
    >>> may_have(samples, "job"), may_have(Expr(op.Aggregate("sum"), (samples,)), "job")
    (True, False)
    """

    def sources(expr: Expr) -> Sequence[Expr]:
        scalar = expr.type is ValueType.SCALAR
        return () if scalar else expr.operator.label_sources(expr.inputs, label)

    return any(expr.operator.may_set(label) for expr in postorder([result], sources))


def selects(operator: op.Operator) -> bool:
    """Whether it is an aggregation that passes some of its input's series on as they are."""
    return isinstance(operator, op.Aggregate) and operator.definition.selects
