"""Which wider selections are worth reading a narrower one from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import TypeVar

from planner import operators as op
from planner.analysis.chains import Chain
from planner.cardinality import Estimator
from planner.ir.expr import Expr
from planner.ir.implication import common, narrowing
from planner.ir.plan import Computation
from planner.ir.selection import Matcher, MatchOp, Selection

MAX_EXAMINED = 6
"""In a larger cluster, a bound is taken to be hit without looking at each subset."""

T = TypeVar("T")
S = TypeVar("S")


class Wider:
    """Finds the selections that may hold a narrower one without trying each of thousands.

    Each is filed under its rarest matcher that names one value or a variable.
    """

    def __init__(self, selections: Sequence[Selection]) -> None:
        counts = Counter(matcher for selection in selections for matcher in selection.matchers)
        self._unfiled: list[int] = []
        self._by_matcher: dict[Matcher, list[int]] = defaultdict(list)
        self._by_label: dict[str, list[int]] = defaultdict(list)
        for position, selection in enumerate(selections):
            if named := [m for m in selection.matchers if m.parameters or m.op is MatchOp.EQUAL]:
                rarest = min(named, key=counts.__getitem__)
                self._by_matcher[rarest].append(position)
                self._by_label[rarest.label].append(position)
            else:
                self._unfiled.append(position)

    def than(self, narrow: Selection) -> list[int]:
        """Their positions, in order. `narrowing` fails for all the others."""
        found = set(self._unfiled)
        tests = Counter(matcher.label for matcher in narrow.matchers)
        for matcher in narrow.matchers:
            if matcher.parameters or (matcher.op is MatchOp.EQUAL and tests[matcher.label] == 1):
                found.update(self._by_matcher.get(matcher, ()))
            else:
                found.update(self._by_label.get(matcher.label, ()))
        return sorted(found)


def filters(chains: Mapping[Expr, Chain], selections: Sequence[Selection]) -> Iterator[Computation]:
    """Every way to filter one of the groups from its chain over one of the selections."""
    wider = Wider(selections)
    for narrow, chain in chains.items():
        for position in wider.than(chain.selection):
            if step := filtered(narrow, chain, selections[position]):
                yield step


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
) -> tuple[Sequence[Selection], bool]:
    """The selections and what covers them all, and whether that leaves none out that
    could pay: one for just some of them."""
    distinct = tuple(dict.fromkeys(selections))
    return _wide_selections(distinct, estimator) if len(distinct) > 1 else (distinct, True)


@lru_cache(maxsize=16)  # Each kind of work on a metric has the same selections.
def _wide_selections(
    distinct: tuple[Selection, ...], estimator: Estimator
) -> tuple[Sequence[Selection], bool]:
    offered = dict.fromkeys(distinct)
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
