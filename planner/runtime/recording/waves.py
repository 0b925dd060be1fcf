"""Arranges a plan so that each query sees just what has been recorded when its turn comes.

The work that is due at one time is done in waves, and rules write between them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from planner import operators as op
from planner.compile.split import CompiledPlan, compile_plan
from planner.ir.expr import postorder
from planner.ir.plan import Plan
from planner.optimizer.physical.baseline import with_baselines
from planner.runtime.recording.order import RuleOrder


@dataclass(frozen=True, slots=True)
class Waves:
    compiled: CompiledPlan
    """Its nodes are in order of wave."""
    of_node: Sequence[int]
    of_query: Mapping[str, int]
    count: int


def in_waves(compiled: CompiledPlan, order: RuleOrder) -> Waves:
    plan = compiled.plan
    read = {query: _rules_read(plan, query, order) for query in order.ranks if order.rules}
    if not any(read.values()):
        return Waves(compiled, [0] * len(plan.nodes), dict.fromkeys(order.ranks, 0), 1)

    # Panes, kept steps and shared results all assume that what lies before them is complete. It
    # is not for a rule that comes before a rule that it reads, nor after a `query_offset`.
    early = [
        query
        for query in plan.workload.queries
        if any(
            order.ranks[rule] >= order.ranks[query.id] or order.rules[rule].offset
            for rule in read[query.id]
        )
    ]
    if early:
        plan = with_baselines(plan, early)
        read |= {query.id: _rules_read(plan, query.id, order) for query in early}

    of_query: dict[str, int] = {}
    earliest: dict[str, int] = defaultdict(int)
    of_node: dict[int, int] = {}
    for query in order.ranks:
        written = (of_query[rule] + 1 for rule in read[query] if rule in of_query)
        wave = of_query[query] = max([earliest[query], *written])
        for rule in read[query]:
            earliest[rule] = max(earliest[rule], wave)
        for index in _reached(plan, query):
            of_node[index] = min(of_node.get(index, wave), wave)

    kept = sorted(of_node, key=lambda index: (of_node[index], index))
    places = {index: place for place, index in enumerate(kept)}
    nodes = tuple(
        replace(node, inputs=tuple(places[source] for source in node.inputs))
        for node in map(plan.nodes.__getitem__, kept)
    )
    plan = Plan(plan.workload, nodes, {query: places[root] for query, root in plan.roots.items()})
    waves = [of_node[index] for index in kept]
    return Waves(compile_plan(plan), waves, of_query, max(of_query.values()) + 1)


def _reached(plan: Plan, query: str) -> list[int]:
    return list(postorder([plan.roots[query]], lambda index: plan.nodes[index].inputs))


def _rules_read(plan: Plan, query: str, order: RuleOrder) -> set[str]:
    """By the plan's scans, which may be wider than the query's own."""
    operators = (plan.nodes[index].computation.operator for index in _reached(plan, query))
    scans = (operator for operator in operators if isinstance(operator, op.Scan))
    return {rule for scan in scans for rule in order.writers(scan.selection)}
