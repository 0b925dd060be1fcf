"""`avg(x)` is `sum(x) / count(x)`, across series or over time."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.expr import Expr
from planner.ir.selection import METADATA_LABELS, Matching


def _as(name: str, expr: Expr) -> Expr | None:
    """A sum, a count or an average, as another of the three."""
    match operator := expr.operator:
        # Division drops metadata labels, so none can be a key.
        case op.Aggregate("sum" | "count" | "avg", keys) if not any(
            map(keys.keeps, METADATA_LABELS)
        ):
            return Expr(replace(operator, name=name), expr.inputs)
        case op.Function("sum_over_time" | "count_over_time" | "avg_over_time"):
            return Expr(op.Function(f"{name}_over_time"), expr.inputs)
        case _:
            return None


def _prepare(expr: Expr, choose: Chooser) -> Sequence[Expr]:
    return [part for name in ("sum", "count") if (part := _as(name, expr))]


def _derive(site: Site, choose: Chooser) -> Derived | None:
    total, count, average = (_as(name, site.result) for name in ("sum", "count", "avg"))
    neighbours = site.neighbours()
    if site.result != total or count not in neighbours:
        return None
    assert average
    assert count
    divide = op.Binary("/", matching=Matching())
    return Derived(site.add(average, divide, site.index, neighbours[count]))


AVERAGE_FROM_PARTS = Witness(
    "average-from-parts",
    "An average is a sum over a count.",
    _derive,
    _prepare,
    rule="avg_from_sum_count",
)
