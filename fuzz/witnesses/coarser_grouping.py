"""`sum by (job)` follows from `sum by (job, zone)`.

Averages, variances and quantiles roll up only from their states: a mean of means is not the mean.
"""

from dataclasses import replace

from fuzz.case import LABELS, Chooser
from fuzz.witnesses.labels import OF_PARTS
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.expr import Expr
from planner.ir.selection import ONE_GROUP, Grouping


def _derive(site: Site, choose: Chooser) -> Derived | None:
    fine = site.result.operator
    if not isinstance(fine, op.Aggregate) or fine.grouping == ONE_GROUP:
        return None
    grouping = choose(_coarser(fine.grouping))
    coarse = Expr(replace(fine, grouping=grouping), site.result.inputs)
    if site.state is not None and site.result_of(site.state).inputs == coarse.inputs:
        held = site.nodes[site.state].computation
        assert isinstance(held.result.operator, op.SummaryAgg)
        state = Expr(replace(held.result.operator, grouping=grouping), coarse.inputs)
        merged = site.add(state, op.Regroup(grouping), site.state, size=held.size)
        return Derived(site.read(coarse, merged))
    if fine.name in OF_PARTS:
        return Derived(site.add(coarse, op.Aggregate(OF_PARTS[fine.name], grouping), site.index))
    return None


def _coarser(fine: Grouping) -> list[Grouping]:
    if not fine.without:
        return [Grouping(tuple(set(fine.labels) - {label})) for label in fine.labels] + [ONE_GROUP]
    kept = [label for label in LABELS if label not in fine.labels]
    without = [Grouping((*fine.labels, label), without=True) for label in kept]
    return [*without, *(Grouping((label,)) for label in kept), ONE_GROUP]


COARSER_GROUPING = Witness(
    "coarser-grouping",
    "A coarser grouping rolls up from a finer result or state.",
    _derive,
    rule="rollup",
)
