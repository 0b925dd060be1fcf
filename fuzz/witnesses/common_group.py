"""`sum(x) - sum(x{job!="b"})` reads `sum by (job) (x)`, which no query asks for."""

from fuzz.case import LABELS, Chooser
from fuzz.witnesses.labels import OF_PARTS, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import Grouping, Matcher, Matching, MatchOp


def _derive(site: Site, choose: Chooser) -> Derived | None:
    chain = chain_of(site.result)
    if chain is None or chain.selection.rows or site.result.type is not ValueType.VECTOR:
        return None
    given = chain.selection.matchers
    free = [e for e in LABELS if chain.keeps(e) and all(kept.label != e for kept in given)]
    if not free or site.metric(site.index):
        return None
    name, label = choose(list(OF_PARTS)), choose(free)
    common = site.apply(op.Aggregate(name, Grouping((label,))), site.index)

    def total(*matchers: Matcher) -> int:
        part = common
        if matchers:
            narrow = with_matchers(site.result_of(common), given + matchers)
            part = site.add(narrow, op.KeyFilter(matchers), common)
        result = Expr(op.Aggregate(name), (with_matchers(site.result, given + matchers),))
        return site.add(result, op.Aggregate(OF_PARTS[name]), part)

    most = total(Matcher(label, MatchOp.NOT_EQUAL, "b"))
    return Derived(site.apply(op.Binary("-", matching=Matching()), total(), most))


COMMON_GROUP = Witness(
    "common-group",
    "Two aggregations roll up from a finer one that no query asks for.",
    _derive,
    rule="rollup",
)
