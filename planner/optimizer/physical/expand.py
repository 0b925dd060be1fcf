"""Stage 2: from each query down, place every candidate wherever something could use it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product
from operator import attrgetter

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Computation, Lifetime, Placement, Size, Timing
from planner.ir.schedule import Context
from planner.ir.target import ErrorKind
from planner.ir.time import Demand, Grid
from planner.ir.workload import Query
from planner.optimizer.budget import UNLIMITED, Budget
from planner.optimizer.capabilities import Capabilities
from planner.optimizer.memo.floors import estimate_family
from planner.optimizer.memo.memo import Candidate, Memo, canonical_order
from planner.optimizer.physical.ingestion import only_folding_gains_from_ingestion, touches_samples
from planner.optimizer.physical.space import (
    PhysicalCandidate,
    Pruned,
    Space,
    logical_rejection,
    placement_rejection,
    reads_plainly,
)
from planner.optimizer.prometheus.clocks import input_clocks
from planner.optimizer.validation.edges import state_rejection, store_rejection


def expand(
    memo: Memo, *, ignore_accuracy: bool, whole: bool = True, budget: Budget = UNLIMITED
) -> Space:
    """Unless the space is to be `whole`, what Stage 3 is sure to prune is not built."""
    expansion = _Expansion(memo, ignore_accuracy, whole)
    queries = canonical_order(memo.workload.queries)
    for query in queries:
        clocks = expansion.capabilities.clocks(query, _ways(memo, query))
        for metric, clock in product(expansion.root_metrics(query), clocks):
            site = expansion.place(Timing.QUERY, query.schedule).site(query.schedule.demand, clock)
            expansion.ask(query.expr, site, metric)
    pruned = expansion.run(budget)

    found = expansion.found
    inputs = [
        () if number in pruned else expansion.producers(number)
        for number in budget.watch(range(len(found)))
    ]
    roots = {query.id: expansion.roots(query) for query in queries}

    below = [options[0] if len(options) == 1 else sum(options, ()) for options in inputs]
    order = list(postorder(range(len(found)), below.__getitem__))
    number = {old: new for new, old in enumerate(order)}

    @cache
    def renumbered(options: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(map(number.__getitem__, options)))

    budget.check()
    return Space(
        memo,
        [found[old] for old in order],
        {new: tuple(map(renumbered, inputs[old])) for new, old in enumerate(order)},
        {query: renumbered(options) for query, options in roots.items()},
        {},
    ).without({number[old]: reason for old, reason in pruned.items()})


def _ways(memo: Memo, query: Query) -> Iterator[Computation]:
    for expr in memo.reachable(query.expr):
        yield from (candidate.computation for candidate in memo.groups[expr].candidates)


_Kind = tuple["_Site", Size | None, ErrorKind | None]
"""What decides most of a producer's edges."""


class _Place:
    """A timing and a context. What is not kept can be read only in its own."""

    def __init__(self, timing: Timing, context: Context) -> None:
        self.timing, self.context = timing, context
        self.filed: dict[Expr, dict[_Kind, list[int]]] = {}
        self._sites: dict[tuple[Demand, str], _Site] = {}

    def site(self, demand: Demand, clock: str) -> "_Site":
        if (site := self._sites.get((demand, clock))) is None:
            lifetime = Lifetime.ONE_EVALUATION if self.timing is Timing.QUERY else Lifetime.NONE
            placement = Placement(self.timing, lifetime, self.context, demand, clock)
            site = self._sites[demand, clock] = _Site(self, placement)
        return site

    @cached_property
    def kept(self) -> "_Site":
        context = self.context
        return _Site(
            self, Placement(self.timing, Lifetime.ACROSS_EVALUATIONS, context, context.demand)
        )


@dataclass(eq=False, slots=True)
class _Site:
    """A placement that is made once, and so is compared by identity. Its fields hash slowly."""

    place: _Place
    placement: Placement
    asked: set[tuple[Expr, ErrorKind | None]] = field(default_factory=set)
    plain_options: dict[tuple[Expr, ErrorKind | None], tuple[int, ...]] = field(
        default_factory=dict
    )

    def below(self, computation: Computation) -> "_Site":
        """Where the inputs of a computation here are asked for, on the same clock."""
        at = self.placement
        demand = computation.operator.input_demand(at.demand)
        if demand is at.demand and at.lifetime is not Lifetime.ACROSS_EVALUATIONS:
            return self
        return self.place.site(demand, at.clock)


@dataclass(eq=False, slots=True)
class _Store:
    """A candidate that is a store, with its number under each timing and kind of error."""

    candidate: Candidate
    placed: dict[tuple[Timing, ErrorKind | None], int | None] = field(default_factory=dict)


class _Expansion:
    def __init__(self, memo: Memo, ignore_accuracy: bool, whole: bool) -> None:
        self.memo = memo
        self.ignore_accuracy = ignore_accuracy
        self.ingests_all = whole or not only_folding_gains_from_ingestion(memo.workload.deployment)
        self.capabilities = Capabilities(memo.workload)
        self.estimator = Estimator.of(memo.workload.facts)
        self.possible = {} if ignore_accuracy else self._possible_metrics()
        self.found: list[PhysicalCandidate] = []
        self.sites: list[_Site] = []
        self.input_sites: dict[int, _Site] = {}
        self.stores_read: dict[int, list[_Store]] = {}
        self.places: dict[tuple[Timing, Context], _Place] = {}
        self.by_anchor: dict[Expr, dict[str, list[Candidate]]] = {}
        self.by_layout: dict[Expr, dict[Grid | None, list[_Store]]] = {}

    def place(self, timing: Timing, context: Context) -> _Place:
        if (place := self.places.get((timing, context))) is None:
            place = self.places[timing, context] = _Place(timing, context)
        return place

    def root_metrics(self, query: Query) -> list[ErrorKind | None]:
        possible = sorted(self.possible.get(query.expr, ()))
        return [None, *(kind for kind in possible if query.target and query.target.accepts(kind))]

    def ask(self, result: Expr, site: _Site, metric: ErrorKind | None) -> None:
        if (result, metric) in site.asked:
            return
        site.asked.add((result, metric))
        shelf = site.place.filed.setdefault(result, {})
        for candidate in self._at_phase(result, site.placement.demand.grid.anchor):
            computation, stores = candidate.computation, None
            if isinstance(computation.operator, op.StoreReader):
                stores = self._stores(computation, site.placement)
                if not stores:
                    continue
            if (number := self._add(candidate, site, metric)) is not None:
                shelf.setdefault((site, computation.size, metric), []).append(number)
                if stores:
                    self.stores_read[number] = stores

    def _at_phase(self, result: Expr, anchor: str) -> list[Candidate]:
        """Panes at another context's phase are off our grid, or no better than the epoch's."""
        if (filed := self.by_anchor.get(result)) is None:
            filed = self.by_anchor[result] = {"": []}
            for candidate in self.memo.groups[result].candidates:
                merge = candidate.computation.operator
                layout = merge.layout if isinstance(merge, op.RaggedMerge) else None
                layout = (
                    candidate.computation.layout if isinstance(merge, op.SummaryMerge) else layout
                )
                filed.setdefault(layout.anchor if layout else "", []).append(candidate)
        own = filed.get(anchor) if anchor else None
        return sorted(filed[""] + own, key=attrgetter("index")) if own else filed[""]

    def run(self, budget: Budget) -> dict[int, Pruned]:
        """Ask for the inputs of everything found, and of everything that that finds."""
        pruned = {}
        for number, consumer in budget.watch(enumerate(self.found)):  # The list grows as we go.
            computation, at = consumer.computation, consumer.placement
            if reason := self.capabilities.problem(computation, at):
                pruned[number] = Pruned(reason)
            elif stores := self.stores_read.get(number):
                for metric in _metrics(consumer.tolerates[0]):
                    for store in stores:
                        self._ask_store(store, at.timing, metric)
            elif computation.operands:
                below = self.input_sites[number] = self.sites[number].below(computation)
                for operand, tolerated in zip(computation.operands, consumer.tolerates):  # noqa: B905 (for speed)
                    for metric in _metrics(tolerated):
                        for clock in input_clocks(computation, operand, at.clock):
                            site = below
                            if clock != at.clock:
                                site = below.place.site(below.placement.demand, clock)
                            self.ask(operand, site, metric)
        return pruned

    def producers(self, number: int) -> tuple[tuple[int, ...], ...]:
        consumer = self.found[number]
        if stores := self.stores_read.get(number):
            placed = (n for store in stores for n in store.placed.values() if n is not None)
            return (self._admitted(consumer, 0, placed),)
        if (below := self.input_sites.get(number)) is None:
            return ()
        computation, inputs = consumer.computation, []
        plain = reads_plainly(consumer)
        for position, operand in enumerate(computation.operands):
            tolerated = consumer.tolerates[position]
            if plain and (known := below.plain_options.get((operand, tolerated))) is not None:
                inputs.append(known)
                continue
            options: list[int] = []
            for (site, size, metric), numbers in below.place.filed.get(operand, {}).items():
                if site is not below and not site.placement.demand.covers(below.placement.demand):
                    continue
                if plain and not (size or site.placement.clock):
                    options += numbers if metric in (None, tolerated) else ()
                elif not (size and computation.size and size != computation.size):
                    options += self._admitted(consumer, position, numbers)
            inputs.append(tuple(sorted(options)))
            if plain:
                below.plain_options[operand, tolerated] = inputs[-1]
        return tuple(inputs)

    def _admitted(
        self, consumer: PhysicalCandidate, position: int, numbers: Iterable[int]
    ) -> tuple[int, ...]:
        admitted = [
            number
            for number in numbers
            if not logical_rejection(consumer, position, self.found[number])
            and not placement_rejection(consumer, self.found[number])
        ]
        return tuple(sorted(admitted))

    def roots(self, query: Query) -> tuple[int, ...]:
        metrics, demand = self.root_metrics(query), query.schedule.demand
        shelf = self.place(Timing.QUERY, query.schedule).filed[query.expr]
        return tuple(
            number
            for (site, _, metric), numbers in shelf.items()
            if metric in metrics and site.placement.demand.covers(demand)
            for number in numbers
        )

    def _stores(self, reader: Computation, placement: Placement) -> list[_Store]:
        (kept,) = reader.operands
        if (filed := self.by_layout.get(kept)) is None:
            filed = self.by_layout[kept] = defaultdict(list)
            for store in map(_Store, self.memo.groups[kept].candidates):
                filed[store.candidate.computation.layout].append(store)
                filed[None].append(store)
        return [
            store
            for store in filed[reader.layout]
            if not state_rejection(reader, store.candidate.computation)
            and not store_rejection(reader, placement, store.candidate.computation)
        ]

    def _ask_store(self, store: _Store, read: Timing, metric: ErrorKind | None) -> None:
        if (read, metric) in store.placed:
            return  # Whoever asked for that has asked for the rest.
        computation = store.candidate.computation
        context = computation.maintenance
        ingested = not context.rule and (self.ingests_all or touches_samples(computation))
        for timing in (read, Timing.INGESTION) if ingested else (read,):
            if (timing, metric) not in store.placed:
                site = self.place(timing, context).kept
                store.placed[timing, metric] = self._add(store.candidate, site, metric)

    def _add(self, candidate: Candidate, site: _Site, metric: ErrorKind | None) -> int | None:
        """Add the candidate's variant with this kind of error, if it has one."""
        computation = candidate.computation
        tolerates: tuple[ErrorKind | None, ...] = (None,) * len(computation.operands)
        if self.possible and (family := estimate_family(computation)):
            if metric is not family.metric:
                return None
        elif metric is not None:
            carries = computation.contract(self.estimator).carries
            tolerates = tuple(
                metric if metric in carried & self.possible.get(operand, frozenset()) else None
                for operand, carried in zip(computation.operands, carries, strict=True)
            )
            if not any(tolerates):
                return None
        self.sites.append(site)
        self.found.append(PhysicalCandidate(candidate, site.placement, metric, tolerates))
        return len(self.found) - 1

    def _possible_metrics(self) -> dict[Expr, frozenset[ErrorKind]]:
        """The kinds of error that estimates beneath each group could give it."""
        consumers = defaultdict(list)
        estimates = []
        for candidate in self.memo.candidates():
            computation = candidate.computation
            if family := estimate_family(computation):
                estimates.append((computation.result, family.metric))
            for position, operand in enumerate(computation.operands):
                consumers[operand].append((computation, position))

        def above(visit: tuple[Expr, ErrorKind]) -> Iterator[tuple[Expr, ErrorKind]]:
            for computation, position in consumers[visit[0]]:
                if visit[1] in computation.contract(self.estimator).carries[position]:
                    yield computation.result, visit[1]

        possible: dict[Expr, frozenset[ErrorKind]] = {}
        for expr, metric in postorder(estimates, above):
            possible[expr] = possible.get(expr, frozenset()) | {metric}
        return possible


def _metrics(tolerated: ErrorKind | None) -> tuple[ErrorKind | None, ...]:
    return (None, tolerated) if tolerated else (None,)
