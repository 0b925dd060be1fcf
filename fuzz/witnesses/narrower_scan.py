"""Any function of `x{job="a"}[5m]` can read the samples of `x[5m]`, and open no series itself."""

from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.labels import MATCHERS, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner.ir import operators as op
from planner.ir.chains import chain_of
from planner.ir.plan import input_demand


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if not isinstance(site.result.operator, op.Range) or (chain := chain_of(site.result)) is None:
        return None
    (scan,), given = site.node.inputs, chain.selection.matchers
    if not isinstance(site.result_of(scan).operator, op.Scan):
        return None
    matcher = choose([each for each in MATCHERS if each not in given])
    narrow = with_matchers(site.result_of(scan), (*given, matcher))
    stretch = replace(site.here, demand=input_demand(site.node.computation, site.here.demand))
    samples = site.add(narrow, op.KeyFilter((matcher,)), scan, at=stretch)
    function = op.Function(choose(("mad_over_time", "stdvar_over_time")))
    return Derived(site.apply(function, site.apply(site.result.operator, samples)))


NARROWER_SCAN = Witness("narrower-scan", "A narrower selector filters a wider scan.", _derive)
