"""`sum(increase(x[5m]))` is `sum(rate(x[5m])) * 300`.

The factor passes through sums, averages and extremes. It would not through a count or a variance.
"""

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner.ir import operators as op
from planner.ir.expr import Expr
from planner.ir.time import SECOND

_LINEAR = ("sum", "avg", "min", "max")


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
    "rate-increase", "An increase is a rate times its window, and the reverse.", _derive
)
