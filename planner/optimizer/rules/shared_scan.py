"""Read selectors of one metric with one wider scan, and a filter for each.

    x{code="500"}, x{code!="200"}  =>  KeyFilter(code="500")(x{code!="200"}), x{code!="200"}

Opening a stored series costs as much as reading a hundred samples, so it pays to open it once.

Precondition: the wide selection is sure to have every series of the narrow one. `x{code!="200"}`
cannot be read from `x{code=~".+"}`, because it also has the series with no `code` at all.
"""

from collections.abc import Iterator

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.cardinality import Estimator
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import clusters
from planner.optimizer.rules.widening import filters, wide_selections


def _kind(expr: Expr) -> str | None:
    chain = chain_of(expr) if isinstance(expr.operator, op.Scan) else None
    return chain.skeleton if chain else None


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    estimator = Estimator.of(memo.workload.facts)
    for scans in clusters(memo, _kind):
        chains = {scan: chain for scan in scans if (chain := chain_of(scan))}
        wider, complete = wide_selections([c.selection for c in chains.values()], estimator)
        if not complete:
            yield BoundHit("one common scan for all selectors of a metric", scans[0].text)
        yield from filters(chains, wider)


SHARED_SCAN = Rule(
    "shared_scan",
    "pass2",
    "Reads selectors of one metric with one wider scan, and filters.",
    _offers,
)
