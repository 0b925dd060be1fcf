"""What the witnesses that change a selection or a grouping have in common."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.case import LABELS
from fuzz.witnesses.site import Site
from fuzz.witnesses.writing import rewritten
from planner import operators as op
from planner.ir.expr import Expr
from planner.ir.selection import Matcher, MatchOp, Selection
from planner.ir.tables import column_label, label_value

_ON_METRICS = tuple(
    (Matcher(label, test, value),)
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


def filters(site: Site, selection: Selection) -> list[tuple[Matcher, ...]]:
    """Tests on one label that the selection lacks, each as the matchers that it lowers to."""
    tests: list[tuple[Matcher, ...]] = [] if selection.rows else list(_ON_METRICS)
    columns = site.plan.workload.facts.table(selection).columns if selection.rows else {}
    for name, column in columns.items():
        if column.type == "TEXT":
            label = column_label(name)
            present = [Matcher(label, MatchOp.NOT_EQUAL, "")] * column.nullable
            tests += [
                (Matcher(label, MatchOp.EQUAL, "a"),),
                (Matcher(label, MatchOp.NOT_EQUAL, "b"), *present),
                (Matcher(label, MatchOp.REGEX, "a|c"),),
                (Matcher(label, MatchOp.EQUAL, label_value("")),),
            ]
    return [test for test in tests if test[0] not in selection.matchers]


def with_matchers(root: Expr, matchers: Sequence[Matcher]) -> Expr:
    """An expression over one selector, with these matchers in place of that selector's."""

    def change(expr: Expr) -> op.Operator:
        if isinstance(expr.operator, op.Scan):
            return op.Scan(replace(expr.operator.selection, matchers=tuple(matchers)))
        return expr.operator

    return rewritten(root, change)
