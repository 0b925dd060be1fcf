"""Which wider selections are worth reading a narrower one from."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TypeVar

from planner import operators as op
from planner.analysis.chains import Chain
from planner.cardinality import Estimator
from planner.ir.expr import Expr
from planner.ir.implication import common, narrowing
from planner.ir.plan import Computation
from planner.ir.selection import Selection

MAX_EXAMINED = 6
"""In a larger cluster, a bound is taken to be hit without looking at each subset."""

T = TypeVar("T")
S = TypeVar("S")


def filtered(narrow: Expr, chain: Chain, wide: Selection) -> Computation | None:
    """`narrow`, whose chain is given, as a filter on the same chain over `wide`."""
    matchers = narrowing(chain.selection, wide) if wide != chain.selection else None
    if matchers is None or not all(chain.keeps(each.label) for each in matchers):
        return None
    return Computation(narrow, op.KeyFilter(matchers), (chain.over(wide),))


def worthwhile_common(selections: Sequence[Selection], estimator: Estimator) -> Selection | None:
    """One selection for all of these, unless it has more series than they have together."""
    return _if_worthwhile(common(selections), selections, estimator)


def _if_worthwhile(
    wide: Selection, selections: Sequence[Selection], estimator: Estimator
) -> Selection | None:
    def series(selection: Selection) -> float:
        shape = estimator.shape(Expr(op.Scan(selection)))
        return shape.series * shape.bindings

    if wide.metric is None and series(wide) < max(map(series, selections)):
        return None  # Only its parts were measured, and the guess for it is too low.
    return wide if series(wide) <= sum(map(series, set(selections))) * (1 + 1e-9) else None


def wide_selections(
    selections: Sequence[Selection], estimator: Estimator
) -> tuple[list[Selection], bool]:
    """The selections and what covers them all, and whether that leaves none out that
    could pay: one for just some of them."""
    offered = dict.fromkeys(selections)
    distinct = list(offered)
    # `a="1"` and `a="2"` have all series in common. Asking for `a=~"1|2"` too must not lose that.
    written = set.intersection(*(set(each.matchers) for each in distinct))
    for wide in (common(distinct), replace(distinct[0], matchers=tuple(written))):
        if _if_worthwhile(wide, distinct, estimator):
            offered[wide] = None
    complete = covers_subsets(distinct, lambda some: worthwhile_common(some, estimator), offered)
    return list(offered), complete


def covers_subsets(
    members: Sequence[T], synthesize: Callable[[Sequence[T]], S | None], offered: Container[S]
) -> bool:
    """Whether what would be synthesized for any part of a cluster is on offer anyway."""
    subsets = (each for n in range(2, len(members)) for each in combinations(members, n))
    return len(members) <= MAX_EXAMINED and all(
        each is None or each in offered for each in map(synthesize, subsets)
    )
