"""Panes of `x{job="a"}` are filled from the samples that fill the panes of `x`."""

from fuzz.case import Chooser
from fuzz.witnesses.labels import filters, with_matchers
from fuzz.witnesses.panes import Windowed, merge, merged_at
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import rows_of
from planner.analysis.statistics import state_of
from planner.functions import accumulators
from planner.ir.expr import Expr


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if (found := merged_at(site)) is None:
        return None
    windowed, kept, _ = found
    (stream,) = site.nodes[kept].inputs
    scan = site.result_of(stream).operator
    if not isinstance(scan, op.Scan) or not (options := filters(site, scan.selection)):
        return None
    if scan.selection.metric is None or scan.selection.any_of:
        return None
    keep = op.KeyFilter(choose(options))
    narrow = with_matchers(site.result_of(stream), scan.selection.matchers + keep.matchers)
    samples = site.add(narrow, keep, stream, at=site.nodes[stream].placement)
    values = Expr(op.Range(windowed.window), (narrow,))
    most = Expr(op.Aggregate("max") if rows_of(values) else op.Function("max_over_time"), (values,))
    own = Windowed(most, state_of(most, accumulators.MAX))
    assert isinstance(own.panes.operator, op.Panes)
    panes = site.store(own.panes, own.panes.operator, samples)
    return Derived(site.read(most, merge(site, own, panes)))


FILTERED_FILL = Witness(
    "filtered-fill", "A narrower selection's panes are filled from a wider one's samples.", _derive
)
