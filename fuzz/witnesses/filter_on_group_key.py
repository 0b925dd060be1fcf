"""`sum by (job) (x{job="a"})` is one series of `sum by (job) (x)`.

The label must survive every operator: `sum by (zone) (x)` has already mixed the jobs.
"""

from fuzz.case import Chooser
from fuzz.witnesses.labels import MATCHERS, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner.ir import operators as op
from planner.ir.chains import chain_of
from planner.ir.expr import ValueType


def _derive(site: Site, choose: Chooser) -> Derived | None:
    chain = chain_of(site.result)
    if chain is None or site.result.type is not ValueType.VECTOR:
        return None
    given = chain.selection.matchers
    if not (options := [m for m in MATCHERS if chain.keeps(m.label) and m not in given]):
        return None
    matcher = choose(options)
    narrow, keep = with_matchers(site.result, (*given, matcher)), op.KeyFilter((matcher,))
    if site.state is None or choose((True, False)):
        return Derived(site.add(narrow, keep, site.index))
    state = site.nodes[site.state].computation
    narrow_state = with_matchers(state.result, (*given, matcher))
    return Derived(site.read(narrow, site.add(narrow_state, keep, site.state, size=state.size)))


FILTER_ON_GROUP_KEY = Witness(
    "filter-on-group-key",
    "A narrower selection is a filter on a result that keeps the label.",
    _derive,
)
