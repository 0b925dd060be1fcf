"""`sum by (job) (x{job="a"})` is one series of `sum by (job) (x)`.

The label must survive every operator: `sum by (zone) (x)` has already mixed the jobs.
"""

from fuzz.case import Chooser
from fuzz.witnesses.labels import filters, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.ir.expr import ValueType


def _derive(site: Site, choose: Chooser) -> Derived | None:
    chain = chain_of(site.result)
    if chain is None or site.result.type is not ValueType.VECTOR:
        return None
    if not (options := [f for f in filters(site, chain.selection) if chain.keeps(f[0].label)]):
        return None
    keep = op.KeyFilter(choose(options))
    matchers = chain.selection.matchers + keep.matchers
    narrow = with_matchers(site.result, matchers)
    if site.state is None or choose((True, False)):
        return Derived(site.add(narrow, keep, site.index))
    state = site.nodes[site.state].computation
    narrow_state = with_matchers(state.result, matchers)
    return Derived(site.read(narrow, site.add(narrow_state, keep, site.state, size=state.size)))


FILTER_ON_GROUP_KEY = Witness(
    "filter-on-group-key",
    "A narrower selection is a filter on a result that keeps the label.",
    _derive,
    rule="rollup",
)
