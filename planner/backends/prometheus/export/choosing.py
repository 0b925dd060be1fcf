"""Planning for a stock Prometheus, within the limits of what is worth a review."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from time import monotonic

from planner import operators as op
from planner.analysis.labels import may_have
from planner.backends.prometheus.export.limits import Limits
from planner.backends.prometheus.export.rewriting import Rewriting, Rule, rewrite
from planner.backends.prometheus.export.trimming import Dropped, Trimming
from planner.cardinality import Estimator
from planner.ir.expr import Expr, postorder
from planner.ir.options import Search, Stage
from planner.ir.reasons import PruneReason
from planner.ir.schedule import Context
from planner.ir.selection import NAME_LABEL, Selection
from planner.ir.workload import Workload
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.physical.space import Pruned, Space
from planner.optimizer.pipeline import Planner
from planner.optimizer.prometheus.readers import admits_name
from planner.optimizer.selection.select import select


@dataclass(frozen=True, slots=True)
class Choice:
    workload: Workload
    rewriting: Rewriting
    dropped: Mapping[str, Dropped]
    """By id, the queries that could have been rewritten."""
    offered: frozenset[Context]
    """Those of the queries that could safely read some rule."""
    cost_before: float
    cost_after: float
    timed_out: bool


def choose(
    workload: Workload,
    planner: Planner,
    limits: Limits,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Choice:
    deadline = planner.budget().deadline
    run = planner.run_stages(workload, Stage.STAGE2)
    workload, whole = run.workload, run.space
    assert whole is not None
    space = whole.without(_too_large(whole, limits.max_series))
    left = deadline - monotonic()
    run.outcome = select(space, method=Search.MILP, time_limit=left, progress=progress)
    before = run.baseline_cost

    trimming, nameless = Trimming(run.plan), list(_nameless(workload))
    trimming.drop_chains()
    while True:
        trimming.drop_unworthy(limits.min_saving_of(before), limits.max_series)
        plan = trimming.plan()
        rewriting = rewrite(plan, trimming.leads)
        seen = [r for r in rewriting.rules if any(_selects(read, r) for read in nameless)]
        if not seen:
            break
        trimming.drop((query for rule in seen for query in rule.readers), Dropped.SELECTED)

    offered = _reading(whole)
    barred = offered - _reading(space)
    dropped = {q.id: Dropped.MANY_SERIES for q in workload.queries if q.schedule in barred}
    return Choice(
        workload,
        rewriting,
        dropped | trimming.dropped,
        offered,
        before,
        plan_cost(plan),
        timed_out=monotonic() > deadline,
    )


def _too_large(space: Space, max_series: int) -> dict[int, Pruned]:
    """Without the rules that alone are over the limit, the search may find smaller ones."""
    estimator = Estimator.of(space.memo.workload.facts)
    return {
        number: Pruned(PruneReason.NOT_ON_ENGINE)
        for number in space.producers
        if (store := space.candidates[number].computation).is_store
        and store.operands
        and estimator.shape(store.result).series > max_series
    }


def _reading(space: Space) -> frozenset[Context]:
    live = (space.candidates[number] for number in space.producers)
    return frozenset(
        candidate.placement.context
        for candidate in live
        if isinstance(candidate.computation.operator, op.ReadRecorded)
    )


def _nameless(workload: Workload) -> Iterator[Selection]:
    """The selectors that name no metric, but for those that take stock of the stored series."""
    for query in workload.queries:
        only_shown = not (query.usage.alerts or query.usage.recording)
        for expr in postorder([query.expr], partial(_unless_counted, only_shown=only_shown)):
            if isinstance(expr.operator, op.Scan) and expr.operator.selection.metric is None:
                yield expr.operator.selection


def _unless_counted(expr: Expr, *, only_shown: bool) -> tuple[Expr, ...]:
    match expr:
        case Expr(op.Aggregate("count", grouping), (Expr(op.Latest()),)):
            return () if only_shown or grouping.keeps(NAME_LABEL) else expr.inputs
        case _:
            return expr.inputs


def _selects(selection: Selection, rule: Rule) -> bool:
    return admits_name(selection, rule.name) and all(
        may_have(rule.expr, test.label) or bool(test.parameters) or test.matches("")
        for test in selection.matchers
        if test.label != NAME_LABEL
    )
