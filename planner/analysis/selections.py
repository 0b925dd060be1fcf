"""The selections that an expression reads."""

from collections.abc import Callable

from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.selection import Selection


def selections_in(*roots: Expr) -> list[Selection]:
    return [expr.operator.selection for expr in walk(*roots) if isinstance(expr.operator, op.Scan)]


def map_selections(root: Expr, change: Callable[[Selection], Selection]) -> Expr:
    changed: dict[Expr, Expr] = {}
    for expr in walk(root):
        operator = expr.operator
        if isinstance(operator, op.Scan):
            operator = op.Scan(change(operator.selection))
        changed[expr] = Expr(operator, tuple(changed[operand] for operand in expr.inputs))
    return changed[root]
