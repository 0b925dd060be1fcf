"""The sets of stores that a space's query DAGs could read, found by a beam search from below."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nsmallest
from itertools import count, islice, product
from math import inf
from typing import TypeAlias

from planner.ir.expr import postorder
from planner.ir.plan import Computation
from planner.ir.reasons import PruneReason
from planner.ir.schedule import Schedule
from planner.optimizer.physical.space import Pruned, Space
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.trees import cheapest_trees

Cut: TypeAlias = int
"""A set of stores, one bit for each. When a store is filled does not make it another store."""


@dataclass(frozen=True, slots=True)
class Way:
    """The best known way to read a cut, priced as if the query DAG were a tree."""

    cost: float
    nodes: int
    parts: tuple[Cut, ...] = ()
    """What each input, or each query, reads."""
    choices: int = 0
    picks: int = 0
    """A bit for each result on the way, and a bit for the cut picked beneath it. The counts differ
    if a shared result is cut in two ways, as when one query reads what another computes again."""


Ways: TypeAlias = Mapping[Cut, Way]


class Cuts:
    """Each step keeps `limit` cuts: the two extremes, and the cheapest of the rest."""

    def __init__(self, space: Space, prices: Prices, limit: int) -> None:
        self._space, self._prices, self._limit = space, prices, limit
        self.complete = True
        """Whether no cut has been dropped."""

        maintenance = cheapest_trees(space, space.producers, prices).cost
        bits: dict[Computation, Cut] = {}
        self._maintenance: dict[Cut, float] = {}
        self._stores: dict[int, Cut] = {}
        self._ways: dict[int, Ways] = {}
        self._choices: dict[tuple[int, ...], Ways] = {}
        self._fresh = (1 << place for place in count())
        stores = [n for n in space.producers if space.candidates[n].computation.is_store]
        for number in [*stores, *postorder(space.producers, space.below, known=set(stores))]:
            each, inputs = space.candidates[number], space.producers[number]
            if each.computation.is_store:
                bit = self._stores[number] = bits.setdefault(each.computation, 1 << len(bits))
                self._maintenance[bit] = min(self._maintenance.get(bit, inf), maintenance[number])
            elif isinstance(each.placement.context, Schedule):
                own = Way(prices.node[number], each.computation.result.reads_data)
                self._ways[number] = self.together((self._input(number, o) for o in inputs), own)

    def either(self, options: tuple[int, ...]) -> Ways:
        """The cuts beneath any one of these candidates, which are not stores."""
        options = tuple(filter(self._ways.__contains__, options))  # The rest would close a cycle.
        if options not in self._choices:
            ways = self._best(way for number in options for way in self._ways[number].items())
            candidates = [self._space.candidates[number] for number in options]
            # Readers with different targets may need an estimate made in two ways.
            if not any(candidate.metric or candidate.computation.size for candidate in candidates):
                choice = next(self._fresh)
                ways = {
                    cut: replace(
                        way, choices=way.choices | choice, picks=way.picks | next(self._fresh)
                    )
                    for cut, way in ways.items()
                }
            self._choices[options] = ways
        return self._choices[options]

    def _input(self, consumer: int, options: tuple[int, ...]) -> Ways:
        if options[0] not in self._stores:
            return self.either(options)
        return self._best(
            (bit, Way(self._maintenance[bit] + self._prices.retention[consumer][store], 0))
            for store in options
            for bit in [self._stores[store]]
        )

    def together(self, slots: Iterable[Ways], own: Way | None = None) -> Ways:
        """The cuts that come of taking one from each slot."""
        ways: Ways = {0: own or Way(0.0, 0)}
        for slot in slots:
            ways = self._best(self._pairs(ways, slot))
        return ways

    def _pairs(self, ways: Ways, slot: Ways) -> Iterator[tuple[Cut, Way]]:
        for (left, a), (right, b) in product(ways.items(), slot.items()):
            choices, picks = a.choices | b.choices, a.picks | b.picks
            if choices.bit_count() == picks.bit_count():
                cost = a.cost + b.cost - sum(self._maintenance[bit] for bit in _bits(left & right))
                yield left | right, Way(cost, a.nodes + b.nodes, (*a.parts, right), choices, picks)

    def _best(self, found: Iterable[tuple[Cut, Way]]) -> Ways:
        ranked = sorted(found, key=lambda pair: (float(f"{pair[1].cost:.9g}"), pair[0]))
        # The most precomputed way must last, even where another way to its cut looks cheaper.
        ways = dict(nsmallest(1, ranked, key=lambda pair: pair[1].nodes))
        for cut, way in sorted(ranked, key=lambda pair: pair[0] != 0):
            ways.setdefault(cut, way)
        self.complete &= len(ways) <= self._limit
        return dict(islice(ways.items(), self._limit))

    def confined(self, wanted: Mapping[str, Cut]) -> Space:
        """The space of these queries, in which each reads its cut and none reads another store.

        Two consumers may want different cuts beneath one candidate. Then the first has its way,
        and the plans read only part of what was wanted.
        """
        space, claimed = self._space, dict[int, Cut]()
        waiting: list[int] = []

        def narrowed(options: Sequence[int], cut: Cut) -> tuple[int, ...]:
            if not cut:
                return tuple(options)
            able = [
                n for n in options if cut == self._stores.get(n) or cut in self._ways.get(n, ())
            ]
            free = [number for number in able if claimed.get(number, cut) == cut]
            waiting.extend(n for n in free if n not in claimed and n in self._ways)
            claimed.update(dict.fromkeys(free, cut))
            return tuple(free or able)

        roots = {query: narrowed(space.roots[query], cut) for query, cut in wanted.items()}
        producers = dict(space.producers)
        for number in waiting:  # The list grows as we go.
            parts = self._ways[number][claimed[number]].parts
            producers[number] = tuple(map(narrowed, producers[number], parts))

        allowed = {bit for cut in wanted.values() for bit in _bits(cut)}
        barred = {number for number, bit in self._stores.items() if bit not in allowed}
        for number in self._ways:
            producers[number] = tuple(
                tuple(option for option in options if option not in barred)
                for options in producers[number]
            )
        return for_queries(replace(space, producers=producers), roots)


def for_queries(
    space: Space, roots: Mapping[str, tuple[int, ...]], unwanted: Iterable[int] = ()
) -> Space:
    """The space of a workload that has only the queries in `roots`."""
    workload = space.memo.workload
    queries = tuple(query for query in workload.queries if query.id in roots)
    memo = replace(space.memo, workload=replace(workload, queries=queries))
    reached = space.reachable(root for options in roots.values() for root in options)
    part = Space(memo, space.candidates, {n: space.producers[n] for n in reached}, roots, {})
    return part.without(dict.fromkeys(unwanted, Pruned(PruneReason.UNREACHABLE)))


def _bits(cut: Cut) -> Iterator[Cut]:
    while cut:
        yield (lowest := cut & -cut)
        cut ^= lowest
