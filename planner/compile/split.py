"""Splits a plan into precompute and query DAGs that meet at a typed frontier. It opens no data."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from planner import operators as op
from planner.errors import InputError
from planner.ir.deployment import Engine
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Plan, Size, Timing
from planner.ir.schedule import Schedule
from planner.ir.time import Grid
from planner.ir.workload import Workload


@dataclass(frozen=True, slots=True)
class Materialization:
    """What a store holds. With no `state` it holds finished values."""

    state: op.Summary | None
    size: Size | None
    keys: Expr
    """It has an entry for each series of this."""
    layout: Grid
    retention: int
    timing: Timing


@dataclass(frozen=True, slots=True)
class ContextPlan:
    """Nodes go by their index in the plan, in order. Contexts may share precompute nodes."""

    schedule: Schedule
    precompute: tuple[int, ...]
    frontier: tuple[int, ...]
    """The stores that the query DAG reads."""
    query: tuple[int, ...]
    roots: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class CompiledPlan:
    plan: Plan
    contexts: tuple[ContextPlan, ...]
    stores: Mapping[int, Materialization]
    """Every store: those on a frontier, and those that only feed other stores."""
    accuracy_ignored: bool = False
    """Whether the plan was chosen with no regard to targets, and so may miss them."""


def compile_plan(plan: Plan, *, accuracy_ignored: bool = False) -> CompiledPlan:
    """`plan` must be valid."""
    require_bundled(plan.workload)
    roots: dict[Schedule, dict[str, int]] = defaultdict(dict)
    for query in plan.workload.queries:
        roots[query.schedule][query.id] = plan.roots[query.id]
    contexts = tuple(_split(plan, schedule, roots[schedule]) for schedule in sorted(roots, key=str))
    stores = {
        index: _materialization(plan, index, kept) for index, kept in plan.retention().items()
    }
    return CompiledPlan(plan, contexts, stores, accuracy_ignored)


def require_bundled(workload: Workload) -> None:
    if workload.deployment.engine is Engine.SERVE:
        raise InputError(
            "a plan for `engine: serve` is run by `planner serve`. Use that, or drop "
            "`deployment.engine`"
        )
    if workload.deployment.engine is Engine.CLICKHOUSE:
        raise InputError(
            "a plan for `engine: clickhouse` is run by ClickHouse. Write its views with "
            "`planner export --engine clickhouse`, or drop `deployment.engine`"
        )
    if workload.deployment.engine is Engine.PROMETHEUS:
        raise InputError(
            "a plan for `engine: prometheus` is run by Prometheus. Write its rules with "
            "`planner export`, or drop `deployment.engine`"
        )


def _split(plan: Plan, schedule: Schedule, roots: Mapping[str, int]) -> ContextPlan:
    reached = sorted(postorder(roots.values(), lambda index: plan.nodes[index].inputs))
    query = [index for index in reached if plan.nodes[index].placement.context == schedule]
    precompute = set(reached) - set(query)
    frontier = {source for index in query for source in plan.nodes[index].inputs} & precompute
    return ContextPlan(
        schedule, tuple(sorted(precompute)), tuple(sorted(frontier)), tuple(query), roots
    )


def _materialization(plan: Plan, index: int, retention: int) -> Materialization:
    store, timing = plan.nodes[index].computation, plan.nodes[index].placement.timing
    assert store.layout is not None
    state = held.summary if isinstance(held := store.result.operator, op.Panes) else None
    return Materialization(
        state, store.size, store.result.inputs[0], store.layout, retention, timing
    )
