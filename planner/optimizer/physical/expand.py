"""Stage 2: from each query down, place every candidate wherever something could use it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.plan import Computation, Lifetime, Placement, Size, Timing
from planner.ir.schedule import Context
from planner.ir.target import ErrorKind
from planner.ir.time import Demand, Grid
from planner.ir.workload import Query
from planner.optimizer.capabilities import Capabilities
from planner.optimizer.memo.floors import estimate_family
from planner.optimizer.memo.memo import Candidate, Memo, canonical_order
from planner.optimizer.physical.space import (
    PhysicalCandidate,
    Pruned,
    Space,
    logical_rejection,
    placement_rejection,
)
from planner.optimizer.prometheus.clocks import input_clocks
from planner.optimizer.validation.edges import state_rejection, store_rejection


def expand(memo: Memo, *, ignore_accuracy: bool) -> Space:
    expansion = _Expansion(memo, ignore_accuracy)
    queries = canonical_order(memo.workload.queries)
    for query in queries:
        clocks = expansion.capabilities.clocks(query, _ways(memo, query))
        for metric, clock in product(expansion.root_metrics(query), clocks):
            at = _passing(Timing.QUERY, query.schedule, query.schedule.demand, clock)
            expansion.ask(query.expr, at, metric)
    pruned = expansion.run()

    found = expansion.found
    inputs = [() if n in pruned else expansion.producers(each) for n, each in enumerate(found)]
    roots = {query.id: expansion.roots(query) for query in queries}

    below = [[option for options in of for option in sorted(options)] for of in inputs]
    order = list(postorder(range(len(found)), below.__getitem__))
    number = {old: new for new, old in enumerate(order)}

    def renumbered(options: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(number[option] for option in options))

    return Space(
        memo,
        [found[old] for old in order],
        {number[old]: tuple(map(renumbered, inputs[old])) for old in order},
        {query: renumbered(options) for query, options in roots.items()},
        {},
    ).without({number[old]: reason for old, reason in pruned.items()})


def _ways(memo: Memo, query: Query) -> Iterator[Computation]:
    for expr in memo.reachable(query.expr):
        yield from (candidate.computation for candidate in memo.groups[expr].candidates)


def _passing(timing: Timing, context: Context, demand: Demand, clock: str) -> Placement:
    """The placement of a result that is not kept."""
    lifetime = Lifetime.ONE_EVALUATION if timing is Timing.QUERY else Lifetime.NONE
    return Placement(timing, lifetime, context, demand, clock)


_Shelf = tuple[Expr, Timing, Context] | Expr
"""Where producers are filed. Only a store can be read from another context or timing."""
_Kind = tuple[Size | None, Grid | Demand | None]
"""What decides most edges: a size, with a store's layout or another producer's demand."""


class _Expansion:
    def __init__(self, memo: Memo, ignore_accuracy: bool) -> None:
        self.memo = memo
        self.ignore_accuracy = ignore_accuracy
        self.capabilities = Capabilities(memo.workload)
        self.estimator = Estimator.of(memo.workload.facts)
        self.possible = {} if ignore_accuracy else self._possible_metrics()
        self.found: list[PhysicalCandidate] = []
        self.asked: set[object] = set()
        self.by_anchor: dict[Expr, dict[str, list[Candidate]]] = {}
        self.by_layout: dict[Expr, dict[Grid | None, list[Candidate]]] = {}
        self.filed: dict[_Shelf, dict[_Kind, list[int]]] = defaultdict(lambda: defaultdict(list))

    def root_metrics(self, query: Query) -> list[ErrorKind | None]:
        possible = sorted(self.possible.get(query.expr, ()))
        return [None, *(each for each in possible if query.target and query.target.accepts(each))]

    def ask(self, result: Expr, placement: Placement, metric: ErrorKind | None) -> None:
        key = (result, placement, metric)
        if key in self.asked:
            return
        self.asked.add(key)
        for candidate in self._at_phase(result, placement.demand.grid.anchor):
            if not isinstance(candidate.computation.operator, op.StoreReader) or any(
                self._stores(candidate, placement)
            ):
                self._place(candidate, placement, metric)

    def _at_phase(self, result: Expr, anchor: str) -> list[Candidate]:
        """Panes at another context's phase are off our grid, or no better than the epoch's."""
        if result not in self.by_anchor:
            self.by_anchor[result] = defaultdict(list)
            for candidate in self.memo.groups[result].candidates:
                merge = candidate.computation.operator
                layout = merge.layout if isinstance(merge, op.RaggedMerge) else None
                layout = (
                    candidate.computation.layout if isinstance(merge, op.SummaryMerge) else layout
                )
                self.by_anchor[result][layout.anchor if layout else ""].append(candidate)
        filed = self.by_anchor[result]
        own = filed.get(anchor) if anchor else None
        return sorted(filed[""] + own, key=lambda each: each.index) if own else filed[""]

    def run(self) -> dict[int, Pruned]:
        """Ask for the inputs of everything found, and of everything that that finds."""
        pruned = {}
        for number, each in enumerate(self.found):  # The list grows as we go.
            computation, at = each.computation, each.placement
            if reason := self.capabilities.problem(computation, at):
                pruned[number] = Pruned(reason)
                continue
            demand = computation.operator.input_demand(at.demand)
            for operand, tolerated in zip(computation.operands, each.tolerates, strict=True):
                for metric in dict.fromkeys((None, tolerated)):
                    if operand.type is ValueType.STORE:
                        self._ask_stores(each, metric)
                    else:
                        for clock in input_clocks(computation, operand, at.clock):
                            asked = _passing(at.timing, at.context, demand, clock)
                            self.ask(operand, asked, metric)
        return pruned

    def producers(self, consumer: PhysicalCandidate) -> tuple[tuple[int, ...], ...]:
        return tuple(
            tuple(
                number
                for number in self._likely(consumer, operand)
                if not logical_rejection(consumer, position, self.found[number])
                and not placement_rejection(consumer, self.found[number])
            )
            for position, operand in enumerate(consumer.computation.operands)
        )

    def _likely(self, consumer: PhysicalCandidate, operand: Expr) -> Sequence[int]:
        """An operand's producers, less those that are quickly seen to be rejected."""
        reader, shelf = consumer.computation, self.filed[_shelf(operand, consumer.placement)]
        if operand.type is ValueType.STORE and reader.layout:
            return shelf.get((reader.size, reader.layout), ())
        needed = reader.operator.input_demand(consumer.placement.demand)
        return [
            number
            for (size, form), numbers in shelf.items()
            if not (size and reader.size and size != reader.size)
            and (not isinstance(form, Demand) or form.covers(needed))
            for number in numbers
        ]

    def roots(self, query: Query) -> tuple[int, ...]:
        metrics, demand = self.root_metrics(query), query.schedule.demand
        return tuple(
            number
            for numbers in self.filed[query.expr, Timing.QUERY, query.schedule].values()
            for number in numbers
            if self.found[number].metric in metrics
            and self.found[number].placement.demand.covers(demand)
        )

    def _stores(self, reader: Candidate, placement: Placement) -> Iterator[Candidate]:
        (kept,) = reader.computation.operands
        if kept not in self.by_layout:
            self.by_layout[kept] = defaultdict(list)
            for candidate in self.memo.groups[kept].candidates:
                self.by_layout[kept][candidate.computation.layout].append(candidate)
                self.by_layout[kept][None].append(candidate)
        for store in self.by_layout[kept][reader.computation.layout]:
            if not state_rejection(reader.computation, store.computation) and not store_rejection(
                reader.computation, placement, store.computation
            ):
                yield store

    def _ask_stores(self, reader: PhysicalCandidate, metric: ErrorKind | None) -> None:
        for store in self._stores(reader.logical, reader.placement):
            context = store.computation.maintenance
            timings = [reader.placement.timing, *([] if context.rule else [Timing.INGESTION])]
            for timing in dict.fromkeys(timings):
                key = (store.computation.result, store.index, timing, metric)
                if key not in self.asked:
                    self.asked.add(key)
                    kept = Placement(timing, Lifetime.ACROSS_EVALUATIONS, context, context.demand)
                    self._place(store, kept, metric)

    def _place(self, candidate: Candidate, placement: Placement, metric: ErrorKind | None) -> None:
        """Add the candidate's variant with this kind of error, if it has one."""
        computation = candidate.computation
        tolerates: tuple[ErrorKind | None, ...] = (None,) * len(computation.operands)
        if (family := estimate_family(computation)) and not self.ignore_accuracy:
            if metric is not family.metric:
                return
        elif metric is not None:
            carries = computation.contract(self.estimator).carries
            tolerates = tuple(
                metric if metric in carried & self.possible.get(operand, frozenset()) else None
                for operand, carried in zip(computation.operands, carries, strict=True)
            )
            if not any(tolerates):
                return
        kind = computation.size, computation.layout if computation.is_store else placement.demand
        self.filed[_shelf(computation.result, placement)][kind].append(len(self.found))
        self.found.append(PhysicalCandidate(candidate, placement, metric, tolerates))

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


def _shelf(result: Expr, at: Placement) -> _Shelf:
    return result if result.type is ValueType.STORE else (result, at.timing, at.context)
