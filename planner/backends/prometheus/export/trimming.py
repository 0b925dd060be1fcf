"""Which of a plan's rules and rewrites go into an export."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import ceil, fsum

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import postorder
from planner.ir.plan import Computation, Node, Placement, Plan, assemble
from planner.ir.schedule import Context
from planner.ir.workload import Query
from planner.optimizer.cost.plan_cost import node_costs, plan_cost
from planner.optimizer.physical.baseline import baseline_plan
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.optimizer.prometheus.existing import datasources
from planner.optimizer.prometheus.recordings import needs_tick


class Dropped(StrEnum):
    SMALL_SAVING = "the saving is less than --min-saving"
    MANY_SERIES = "its rules would take the new series past --max-series"
    TWICE_AS_OLD = "a value that passed through two more rules would be two intervals old"
    SELECTED = "a selector that names no metric would take in its rules' series"


@dataclass(eq=False, slots=True)
class _Rewrite:
    """One text in a file, and the queries that run it."""

    queries: Sequence[Query]
    lead: Query
    """The query whose plan gives the text."""
    stores: frozenset[int]
    ticks: frozenset[tuple[str, int]]
    following: list[Query] = field(default_factory=list)
    """Those whose own plan reads no other rules, so that its cost is theirs."""
    gain: float = 0.0


class Trimming:
    """A plan from which rewrites are taken back. A rule goes with the last query that reads it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.dropped: dict[str, Dropped] = {}
        self._costs: dict[Context, float] = defaultdict(float)
        for node, cost in zip(plan.nodes, node_costs(plan), strict=True):
            self._costs[node.placement.context] += cost.total
        self._engine = Prometheus.of(plan.workload)
        rewrites = map(self._rewrite, self._engine.twins.values())
        self._rewrites = [rewrite for rewrite in rewrites if rewrite.stores]
        estimator = Estimator.of(plan.workload.facts)
        self._series = {
            store: ceil(estimator.shape(node.computation.result).series)
            for store, node in enumerate(plan.nodes)
            if node.computation.is_store and node.inputs
        }

    @property
    def leads(self) -> Mapping[str, str]:
        """For each query that is still rewritten, the query whose plan gives its text."""
        return {query.id: kept.lead.id for kept in self._rewrites for query in kept.queries}

    def drop(self, queries: Iterable[str], reason: Dropped) -> None:
        ids = set(queries)
        self._drop([r for r in self._rewrites if any(q.id in ids for q in r.queries)], reason)

    def drop_chains(self) -> None:
        """Were a rule both read and rewritten, its readers would be two intervals behind."""
        existing, readers = self._engine.existing, self._engine.readers
        behind: dict[str, list[_Rewrite]] = defaultdict(list)
        for kept in self._rewrites:
            stores = (self._plan.nodes[store].computation.result for store in kept.stores)
            reused = [existing[store] for store in stores if store in existing]
            upstream = (readers.feeding(query) for query in (kept.lead, *reused))
            for rule in {rule.id for rule in reused}.union(*upstream):
                behind[rule].append(kept)
        for own in list(self._rewrites):
            later = [kept for kept in behind[own.lead.id] if kept.lead.id not in self.dropped]
            if later and own.lead.id not in self.dropped:
                self._drop(min([own], later, key=_gain), Dropped.TWICE_AS_OLD)

    def drop_unworthy(self, min_saving: float, max_series: int) -> None:
        """The least worthy goes first, since that may leave another with less to save."""
        reusing = (kept for kept in self._rewrites if kept.stores.isdisjoint(self._series))
        self._drop([kept for kept in reusing if kept.gain < min_saving], Dropped.SMALL_SAVING)
        while readers := {s: r for s, r in self._readers().items() if s in self._series}:
            worth = {store: self._worth(readers[store], readers) for store in sorted(readers)}
            least = min(worth, key=lambda store: worth[store][0] / len(worth[store][1]))
            saving, rules = worth[least]
            if saving < min_saving * len(rules):
                self._drop(readers[least], Dropped.SMALL_SAVING)
                continue
            ticks = {tick for kept in self._rewrites for tick in kept.ticks}
            if self._count(readers) + len(ticks) <= max_series:
                return
            least = min(worth, key=lambda store: worth[store][0] / self._count(worth[store][1]))
            self._drop(readers[least], Dropped.MANY_SERIES)

    def plan(self) -> Plan:
        """The plan that is left. Every other query runs as it is written."""
        whole = self._plan
        following = {query.id for kept in self._rewrites for query in kept.following}
        nodes: dict[tuple[str, int], tuple[Computation, Placement, list[tuple[str, int]]]] = {}
        roots = {}
        for query in whole.workload.queries:
            owner = "" if query.id in following else query.id
            source = baseline_plan(query, whole.workload) if owner else whole
            for index in _below(source, query):
                node = source.nodes[index]
                inputs = [(owner, producer) for producer in node.inputs]
                nodes.setdefault((owner, index), (node.computation, node.placement, inputs))
            roots[query.id] = owner, source.roots[query.id]
        return assemble(whole.workload, nodes, roots)

    def _rewrite(self, queries: Sequence[Query]) -> _Rewrite:
        """A target that runs as a range and as an instant has the text that suits the range."""
        lead = max(queries, key=lambda query: query.schedule.demand.steps)
        reads = self._reads(lead)
        ticks = frozenset(
            (datasources(read.computation.result)[0], store.placement.demand.grid.step)
            for read in reads
            if (store := self._plan.nodes[read.inputs[0]]).inputs and needs_tick(read.computation)
        )
        rewrite = _Rewrite(queries, lead, frozenset(read.inputs[0] for read in reads), ticks)
        for query in queries if reads else ():
            if {read.inputs[0] for read in self._reads(query)} <= rewrite.stores:
                before = plan_cost(baseline_plan(query, self._plan.workload))
                rewrite.gain += before - self._costs[query.schedule]
                rewrite.following.append(query)
        return rewrite

    def _reads(self, query: Query) -> list[Node]:
        nodes = (self._plan.nodes[index] for index in _below(self._plan, query))
        return [node for node in nodes if isinstance(node.computation.operator, op.ReadRecorded)]

    def _readers(self) -> dict[int, list[_Rewrite]]:
        readers = defaultdict(list)
        for kept in self._rewrites:
            for store in kept.stores:
                readers[store].append(kept)
        return readers

    def _worth(
        self, rewrites: Sequence[_Rewrite], readers: Mapping[int, Sequence[_Rewrite]]
    ) -> tuple[float, list[int]]:
        """What these save together, and the new rules that nothing else reads."""
        together = set(rewrites)
        stores = {store for kept in rewrites for store in kept.stores if store in readers}
        rules = [store for store in stores if together.issuperset(readers[store])]
        running = fsum(self._costs[self._plan.nodes[store].placement.context] for store in rules)
        return _gain(rewrites) - running, rules

    def _count(self, rules: Iterable[int]) -> int:
        return sum(self._series[store] for store in rules)

    def _drop(self, rewrites: Sequence[_Rewrite], reason: Dropped) -> None:
        gone = set(rewrites)
        self._rewrites = [kept for kept in self._rewrites if kept not in gone]
        self.dropped |= {query.id: reason for rewrite in rewrites for query in rewrite.queries}


def _gain(rewrites: Sequence[_Rewrite]) -> float:
    return fsum(rewrite.gain for rewrite in rewrites)


def _below(plan: Plan, query: Query) -> Iterable[int]:
    return postorder([plan.roots[query.id]], lambda index: plan.nodes[index].inputs)
