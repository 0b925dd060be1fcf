"""One result over another, or over its own total. Of all errors, only a relative one survives."""

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.expr import ValueType
from planner.ir.selection import ONE_GROUP, Many, Matching
from planner.ir.target import ErrorKind


def _derive(site: Site, choose: Chooser) -> Derived | None:
    def divisible(index: int) -> bool:
        vector = site.result_of(index).type is ValueType.VECTOR
        return vector and site.metric(index) in (None, ErrorKind.RELATIVE)

    if not divisible(site.index):
        return None
    other = choose(list(filter(divisible, site.neighbours().values())))
    if other != site.index or site.metric(other):
        return Derived(site.apply(op.Binary("/", matching=Matching()), site.index, other))
    total = site.apply(op.Aggregate("sum"), site.index)
    share = op.Binary("/", matching=Matching(ONE_GROUP, Many.LEFT))
    return Derived(site.apply(share, site.index, total))


RATIO_OVER_RESULT = Witness("ratio-over-result", "A ratio of results reads both.", _derive)
