"""`sum(increase(x[5m]))` is `sum(rate(x[5m])) * 300`.

The factor passes through sums, averages and extremes. It would not through a count or a variance.
"""

from collections.abc import Sequence

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from fuzz.witnesses.writing import rewritten
from planner import operators as op
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.time import SECOND

_LINEAR = ("sum", "avg", "min", "max")


def _prepare(expr: Expr, choose: Chooser) -> Sequence[Expr]:
    """The query with a rate or an increase for each of its functions of a range."""
    function = op.Function(choose(("rate", "increase")))

    def ranged(each: Expr) -> bool:
        return [operand.type for operand in each.inputs] == [ValueType.MATRIX]

    if not any(map(ranged, walk(expr))):
        return ()
    return [rewritten(expr, lambda expr: function if ranged(expr) else expr.operator)]


def _derive(site: Site, choose: Chooser) -> Derived | None:
    inner, above = site.result, []
    while isinstance(inner.operator, op.Aggregate) and inner.operator.name in _LINEAR:
        above.append(inner.operator)
        (inner,) = inner.inputs
    if not (above or site.is_root):
        return None  # Before any aggregation, scaling costs what reading the same state does.
    match inner:
        case Expr(op.Function("rate" | "increase" as name), (Expr(op.Range(window)),)):
            other, sign = ("increase", "*") if name == "rate" else ("rate", "/")
            result = Expr(op.Function(other), inner.inputs)
            for operator in reversed(above):
                result = Expr(operator, (result,))
            scale = op.Binary(sign, (None, window.length / SECOND))
            return Derived(site.add(result, scale, site.index))
        case _:
            return None


RATE_INCREASE = Witness(
    "rate-increase",
    "An increase is a rate times its window, and the reverse.",
    _derive,
    _prepare,
    rule="rate_increase",
)
