"""Two aggregations of one kind need no result in between.

Over time, that lets panes hold one state for each group, and not one for each series.
"""

from fuzz.case import Chooser
from fuzz.witnesses.panes import Windowed, accumulable_at, from_new_panes
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.statistics import accumulator_for
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import ONE_GROUP, Grouping


def _derive(site: Site, choose: Chooser) -> Derived | None:
    name, grouping = choose(("sum", "max", "min")), choose((Grouping(("job",)), ONE_GROUP))
    outer = op.Aggregate(name, grouping)
    if (plain := accumulable_at(site)) and chain_of(values := plain.state.inputs[0]):
        summary = accumulator_for(outer)
        assert summary is not None
        result = Expr(outer, (Expr(op.Function(f"{name}_over_time"), (values,)),))
        state = Expr(op.SummaryAgg(summary, grouping), (values,))
        if (root := from_new_panes(site, Windowed(result, state))) is not None:
            return Derived(root)
    if site.result.type is not ValueType.VECTOR or site.metric(site.index):
        return None
    inner = Expr(op.Aggregate(name, Grouping(("code",), without=True)), (site.result,))
    return Derived(site.add(Expr(outer, (inner,)), outer, site.index))


FUSED_AGGREGATION = Witness(
    "fused-aggregation",
    "A sum of sums is one sum, and likewise for extremes.",
    _derive,
    rule="fuse",
)
