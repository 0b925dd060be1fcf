"""Any function of `x{job="a"}[5m]` can read the samples of `x[5m]`, and open no series itself."""

from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.labels import filters, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.functions.frequency import Frequency
from planner.ir.selection import Reading

_OF_SERIES: tuple[op.Operator, ...] = op.Function("mad_over_time"), op.Function("stdvar_over_time")
_OF_NUMBERS = op.Aggregate("quantile", arguments=(0.5, None)), op.Aggregate("stdvar")
_STATISTICS = {Reading.IDENTITY: (op.Aggregate(Frequency.L2.value),)}


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if not isinstance(site.result.operator, op.Range) or (chain := chain_of(site.result)) is None:
        return None
    (scan,), given = site.node.inputs, chain.selection.matchers
    options = filters(site, chain.selection)
    if not (options and isinstance(site.result_of(scan).operator, op.Scan)):
        return None
    keep = op.KeyFilter(choose(options))
    narrow = with_matchers(site.result_of(scan), given + keep.matchers)
    stretch = replace(
        site.here, demand=site.node.computation.operator.input_demand(site.here.demand)
    )
    samples = site.add(narrow, keep, scan, at=stretch)
    rows = chain.selection.rows
    statistic = choose(_STATISTICS.get(rows.reading, _OF_NUMBERS) if rows else _OF_SERIES)
    return Derived(site.apply(statistic, site.apply(site.result.operator, samples)))


NARROWER_SCAN = Witness(
    "narrower-scan", "A narrower selector filters a wider scan.", _derive, rule="shared_scan"
)
