"""Planning for ClickHouse, and reading the views and the new queries off the plan."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from time import monotonic

from planner import operators as op
from planner.backends.clickhouse.options import Options
from planner.backends.clickhouse.rewriting import rewritten
from planner.backends.clickhouse.scripts import Scripts
from planner.backends.clickhouse.views import View
from planner.frontend.clickhouse.blocks import Block
from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.lowering import Analysis, analysis_of
from planner.frontend.clickhouse.printing import identifier
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Plan
from planner.ir.rollups import Reading, Rollup
from planner.ir.workload import Workload
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.pipeline import Planner


@dataclass(frozen=True, slots=True)
class Choice:
    workload: Workload
    analyses: Mapping[str, Analysis]
    reads: Mapping[str, Mapping[Reading, View]]
    """By the id of each query that is rewritten."""
    scripts: Scripts
    cost_before: float
    cost_after: float
    timed_out: bool

    def text(self, query: str, source: Callable[[View, Block], str] | None = None) -> str:
        return rewritten(self.analyses[query], self.reads[query], source or self.scripts.source)


def choose(
    workload: Workload,
    planner: Planner,
    options: Options,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Choice:
    deadline = monotonic() + planner.time_limit
    analyses = {
        query.id: _on_cluster(analysis_of(query, workload.facts.tables), options.cluster)
        for query in workload.queries
    }
    queries = tuple(replace(query, expr=analyses[query.id].expr) for query in workload.queries)
    workload = replace(workload, queries=queries)
    result = planner.run_stages(workload, progress=progress)
    plan = _without_unread_states(result.plan)

    readers: dict[Rollup, list[tuple[str, Block]]] = defaultdict(list)
    for node, ids in zip(plan.nodes, plan.readers(), strict=True):
        if read := _read(node.computation):
            blocks = ((query, block) for query in ids for block in analyses[query].blocks)
            readers[read[1]] += [pair for pair in blocks if pair[1].reading == read[0]]
    views, reads = [], defaultdict[str, dict[Reading, View]](dict)
    for rollup, pairs in readers.items():
        first = pairs[0][1]
        databases = tuple(sorted({block.rows.table.database for _, block in pairs}))
        views.append(view := View(rollup, first.rows.table, first.expiry, databases))
        for query, block in pairs:
            reads[query][block.reading] = view
    scripts = Scripts(sorted(views, key=lambda view: view.name), options)
    costs = result.baseline_cost, plan_cost(plan)
    return Choice(workload, analyses, dict(reads), scripts, *costs, monotonic() > deadline)


def _on_cluster(analysis: Analysis, cluster: str) -> Analysis:
    """A view sees only the inserts that its own server takes."""
    blocks, declined = [], list(analysis.declined)
    for block in analysis.blocks:
        table = block.rows.table
        is_replicated = table.definition.engine.startswith("Replicated")
        is_macro = "{" in cluster + table.cluster and cluster
        if (table.cluster not in ("", cluster) and not is_macro) or (is_replicated and not cluster):
            where = f"is on {table.cluster}" if table.cluster else "is replicated"
            declined.append(Declined(Cause.CLUSTER, f"{identifier(*table.written)} {where}"))
        else:
            blocks.append(block)
    return Analysis(analysis.text, tuple(blocks), tuple(declined))


def _read(computation: Computation) -> tuple[Reading, Rollup] | None:
    match computation:
        case Computation(Expr(op.AggregateTable(reading)), _, (Expr(op.MaterializedView(rollup)),)):
            return reading, rollup
        case _:
            return None


def _without_unread_states(plan: Plan) -> Plan:
    """A view is offered with the states of all who could read it, and some may read another."""
    nodes = list(plan.nodes)
    for index, store in enumerate(plan.nodes):
        reads = {
            place: read
            for place, node in enumerate(plan.nodes)
            if index in node.inputs and (read := _read(node.computation))
        }
        if not reads:
            continue
        states = {state for reading, _ in reads.values() for state in reading.states}
        rollup = replace(next(iter(reads.values()))[1], states=tuple(sorted(states)))
        view = Expr(op.MaterializedView(rollup))
        nodes[index] = replace(
            store, computation=Computation.direct(view, None, store.computation.layout)
        )
        for place in reads:
            reader = replace(nodes[place].computation, operands=(view,))
            nodes[place] = replace(nodes[place], computation=reader)
    return replace(plan, nodes=tuple(nodes))
