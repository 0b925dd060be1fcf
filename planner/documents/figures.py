"""What the summary says of one query's baseline, and of its part in the plan."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from math import fsum

from planner import operators as op
from planner.cardinality import Estimator
from planner.documents.schema import BaselineFigures, PlanFigures
from planner.ir.plan import Node, Plan
from planner.ir.time import format_duration
from planner.optimizer.cost.plan_cost import Costed, NodeCost
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.sketches import format_size


def baseline_figures(baseline: Plan, costs: Sequence[NodeCost]) -> BaselineFigures:
    (query,), estimator = baseline.workload.queries, Estimator.of(baseline.workload.facts)
    samples = []
    for node in baseline.nodes:
        if isinstance(node.computation.operator, op.Scan):
            span = node.placement.demand.span
            read = estimator.window(node.computation.result, span)
            samples.append(read.series * read.samples(span))
    return {
        "memory": fsum(cost.memory for cost in costs),
        "samples_per_second": fsum(samples) * query.schedule.runs_per_second,
        "series": float(estimator.shape(query.expr).series),
    }


def plan_figures(costed: Costed, origins: Sequence[str]) -> dict[str, PlanFigures]:
    """By query. `origins` has the rule that added each node."""
    plan, costs, readers, written = costed.plan, costed.nodes, costed.readers, costed.written
    digests, stores = _digests(plan), plan.retention()
    nodes = defaultdict(list)
    for index, queries in enumerate(readers):
        for query in queries:
            nodes[query].append(index)

    def figures(query: str) -> PlanFigures:
        own = nodes[query]
        sizes = {size for index in own if (size := plan.nodes[index].computation.size)}
        rules = {origins[index] for index in own} | {size.family for size in sizes}
        kept = fsum(costs[n].memory / len(readers[n]) for n in own if n in stores)
        found: PlanFigures = {
            "digest": digests[plan.roots[query]],
            "memory": kept + written.get(query, NodeCost(0.0)).memory,
            "nodes": fsum(1 / len(readers[index]) for index in own),
            "shared": any(len(readers[index]) > 1 or _is_recording(plan, index) for index in own),
            "rules": sorted(rules - {AS_WRITTEN}),
            "sketches": [format_size(size) for size in sorted(sizes)],
        }
        if kept_in := {_store_name(plan.nodes[n], stores[n]) for n in own if n in stores}:
            found["stores"] = sorted(kept_in)
        operators = (plan.nodes[index].computation.operator for index in own)
        existing = (o.series for o in operators if isinstance(o, op.Recorded) and o.series)
        if recordings := {series.metric or "" for series in existing}:
            found["recordings"] = sorted(recordings)
        return found

    return {query: figures(query) for query in plan.roots}


def store_name(parameters: str | None, timing: str, step: int, retention: int) -> str:
    size = f"{parameters} " if parameters else ""
    return f"{size}{timing}, every {format_duration(step)} for {format_duration(retention)}"


def _store_name(store: Node, retention: int) -> str:
    size, placement = store.computation.size, store.placement
    parameters = format_size(size) if size else None
    return store_name(parameters, placement.timing.value, placement.demand.grid.step, retention)


def _is_recording(plan: Plan, index: int) -> bool:
    return isinstance(plan.nodes[index].computation.operator, op.Recorded)


def _digests(plan: Plan) -> list[str]:
    """Of what each node does and when, with all beneath it. No price or size of data is in one."""
    digests: list[str] = []
    for node in plan.nodes:
        computation, placement = node.computation, node.placement
        parts = (
            computation.operator.describe(),
            format_size(computation.size) if computation.size else "",
            str(computation.layout.step) if computation.layout else "",
            placement.timing.value,
            f"{placement.demand.near} {placement.demand.far} {placement.demand.grid.step}",
            *(digests[index] for index in node.inputs),
        )
        text = "\0".join(parts).encode(errors="backslashreplace")
        digests.append(blake2b(text, digest_size=4).hexdigest())
    return digests
