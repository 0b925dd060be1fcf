"""What the witnesses that change a selection or a grouping have in common."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.case import LABELS
from fuzz.witnesses.writing import rewritten
from planner.ir import operators as op
from planner.ir.expr import Expr
from planner.ir.selection import Matcher, MatchOp

MATCHERS = tuple(
    Matcher(label, test, value)
    for test, value in (
        (MatchOp.EQUAL, "a"),
        (MatchOp.NOT_EQUAL, "b"),
        (MatchOp.REGEX, "a|c"),
        (MatchOp.NOT_REGEX, "a.*"),
        (MatchOp.EQUAL, ""),
    )
    for label in LABELS
)

OF_PARTS = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}
"""The aggregation that combines the finished aggregates of parts."""


def with_matchers(root: Expr, matchers: Sequence[Matcher]) -> Expr:
    """An expression over one selector, with these matchers in place of that selector's."""

    def change(expr: Expr) -> op.Operator:
        if isinstance(expr.operator, op.Scan):
            return op.Scan(replace(expr.operator.selection, matchers=tuple(matchers)))
        return expr.operator

    return rewritten(root, change)
