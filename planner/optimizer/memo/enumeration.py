"""Choices: one way (exact, an accumulator or a sketch family) for each group of the queries.

Sizes and the reuse of Pass 2 refine a way, and do not multiply choices. Every way to compute a
group leads on to the same groups of the queries, so the count is a product.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

from planner.ir.expr import Expr, postorder, walk
from planner.optimizer.memo.memo import Candidate, Memo, canonical_order

Choice = Mapping[Expr, Candidate]
"""The candidate picked for each group that has more than one way."""


def _ways(memo: Memo) -> dict[Expr, list[Candidate]]:
    ways = {}
    for expr in walk(*(query.expr for query in canonical_order(memo.workload.queries))):
        own = [candidate for candidate in memo.groups[expr].candidates if not candidate.reuses]
        if len(own) > 1:
            ways[expr] = own
    return ways


def count_choices(memo: Memo) -> int:
    return prod(map(len, _ways(memo).values()))


def choices(memo: Memo) -> Iterator[Choice]:
    """Every choice, lazily, starting with the queries as written."""
    ways = _ways(memo)
    for picked in product(*ways.values()):
        yield dict(zip(ways, picked, strict=True))


def whole_workload(memo: Memo, choice: Choice) -> list[Candidate]:
    """A choice as one DAG, inputs first, with each sketch at its smallest size on offer."""

    def pick(expr: Expr) -> Candidate:
        return choice.get(expr) or memo.groups[expr].candidates[0]

    roots = [query.expr for query in canonical_order(memo.workload.queries)]
    return [pick(expr) for expr in postorder(roots, lambda e: pick(e).computation.operands)]
