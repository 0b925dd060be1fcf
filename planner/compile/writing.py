"""From a compiled plan to its record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from planner.analysis.selections import selections_in
from planner.compile import records
from planner.compile.split import CompiledPlan, ContextPlan, Materialization
from planner.ir.expr import Expr, walk
from planner.ir.plan import Node
from planner.ir.schedule import Maintenance, Schedule
from planner.ir.time import Grid
from planner.optimizer.accuracy.check import check_accuracy

_COMMENT_LENGTH = 100


def plan_record(compiled: CompiledPlan) -> records.PlanRecord:
    """Its `digests` are left empty, since they are taken of the JSON."""
    plan, workload = compiled.plan, compiled.plan.workload
    exprs = list(walk(*(node.computation.result for node in plan.nodes)))
    places = Places.of(exprs, [context.schedule for context in compiled.contexts])
    read = {(selection.datasource, selection.metric or "") for selection in selections_in(*exprs)}
    names = {name for _, name in read}
    tables = {name: each for name, each in workload.facts.tables.items() if name in names}
    metrics = {key: sources for key, sources in workload.facts.metrics.items() if key in read}
    return records.PlanRecord(
        records.FORMAT,
        compiled.accuracy_ignored,
        tuple(places.context(context, compiled.stores) for context in compiled.contexts),
        tuple(places.node(index, node) for index, node in enumerate(plan.nodes)),
        {
            query: guarantee
            for query, verdict in check_accuracy(plan).items()
            if (guarantee := records.guarantee_record(plan, query, verdict))
        },
        tuple(
            records.QueryRecord(
                q.id,
                q.text,
                places.exprs[q.expr],
                places.contexts[q.schedule],
                q.target,
                q.title,
                q.usage.recording,
                q.sql,
            )
            for q in workload.queries
        ),
        tuple(
            records.ExpressionRecord(n, expr.operator, tuple(places.exprs[e] for e in expr.inputs))
            for n, expr in enumerate(exprs)
        ),
        replace(workload.facts, metrics=metrics, tables=tables),
        workload.deployment,
        {},
    )


@dataclass(frozen=True, slots=True)
class Places:
    """The numbers by which a file's records refer to its expressions and contexts."""

    exprs: Mapping[Expr, int]
    contexts: Mapping[Schedule, int]
    anchors: Mapping[str, int]

    @staticmethod
    def of(exprs: Sequence[Expr], schedules: Sequence[Schedule]) -> "Places":
        contexts = {schedule: index for index, schedule in enumerate(schedules)}
        anchors = {anchor: n for each, n in contexts.items() if (anchor := each.demand.grid.anchor)}
        return Places({expr: index for index, expr in enumerate(exprs)}, contexts, anchors)

    def context(
        self, context: ContextPlan, stores: Mapping[int, Materialization]
    ) -> records.ContextRecord:
        inner = sorted((stores.keys() & context.precompute) - set(context.frontier))
        return records.ContextRecord(
            id=self.contexts[context.schedule],
            comment=str(context.schedule),
            schedule=context.schedule,
            precompute=context.precompute,
            inner_stores=tuple(self._store(index, stores[index]) for index in inner),
            frontier=tuple(self._store(index, stores[index]) for index in context.frontier),
            query=context.query,
            roots=context.roots,
        )

    def node(self, index: int, node: Node) -> records.NodeRecord:
        computation, placement = node.computation, node.placement
        context, demand = placement.context, placement.demand
        return records.NodeRecord(
            id=index,
            comment=_shortened(computation.result.text),
            operator=computation.operator,
            inputs=node.inputs,
            result=self.exprs[computation.result],
            size=computation.size,
            layout=self._grid(computation.layout) if computation.layout else None,
            timing=placement.timing,
            lifetime=placement.lifetime,
            context=None if isinstance(context, Maintenance) else self.contexts[context],
            upkeep=self._grid(context.grid) if isinstance(context, Maintenance) else None,
            demand=records.DemandRecord(
                self._grid(demand.grid), demand.near, demand.far, demand.at
            ),
        )

    def _store(self, index: int, store: Materialization) -> records.StoreRecord:
        return records.StoreRecord(
            node=index,
            comment=f"for each series of {_shortened(store.keys.text)}",
            state=store.state,
            size=store.size,
            keys=self.exprs[store.keys],
            layout=self._grid(store.layout),
            retention=store.retention,
            timing=store.timing,
        )

    def _grid(self, grid: Grid) -> records.GridRecord:
        phase_of = self.anchors[grid.anchor] if grid.anchor else None
        return records.GridRecord(grid.step, grid.offset, phase_of)


def _shortened(text: str) -> str:
    return text if len(text) <= _COMMENT_LENGTH else f"{text[: _COMMENT_LENGTH - 1]}…"
