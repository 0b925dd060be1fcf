"""The best 2 are among the best 5, and the best 5 of all among the best 5 of each job.

An estimated top-k says nothing of its members, so there the smaller one reads the sketch itself.
"""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.statistics import top_count
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import ONE_GROUP, Grouping


def _prepare(expr: Expr, choose: Chooser) -> Sequence[Expr]:
    if top_count(expr.operator) or expr.type is not ValueType.VECTOR:
        return [expr]
    grouping = choose((Grouping(("job",)), ONE_GROUP))
    return [Expr(op.Aggregate("topk", grouping, (3.0, None)), (expr,))]


def _derive(site: Site, choose: Chooser) -> Derived | None:
    top = site.result.operator
    if (k := top_count(top) or 0) < 2:
        return None
    assert isinstance(top, op.Aggregate)
    smaller = replace(top, arguments=(float(choose((k - 1, 1, k // 2))), None))
    if site.state is None and top.grouping != ONE_GROUP:
        smaller = choose(
            [replace(operator, grouping=ONE_GROUP) for operator in (top, smaller)] + [smaller]
        )
    result = Expr(smaller, site.result.inputs)
    if site.state is not None:
        return Derived(site.read(result, site.state))
    return None if site.metric(site.index) else Derived(site.add(result, smaller, site.index))


SMALLER_TOPK = Witness(
    "smaller-topk",
    "A smaller top-k reads a larger one, or its sketch.",
    _derive,
    _prepare,
    rule="smaller_topk",
)
