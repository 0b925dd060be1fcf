"""The baseline: a query by itself, as written, over raw data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import fsum

from planner.ir.expr import Expr, walk
from planner.ir.plan import Computation, Lifetime, Placement, Plan, Timing, assemble
from planner.ir.time import Demand
from planner.ir.workload import Provenance, Query, Workload
from planner.optimizer.cost.plan_cost import NodeCost, node_costs

_NO_PROVENANCE = Provenance()


@dataclass(frozen=True, slots=True)
class Baseline:
    plan: Plan
    node_costs: Sequence[NodeCost]
    cost: float


def costed_baseline(query: Query, workload: Workload) -> Baseline:
    plan = baseline_plan(query, workload)
    costs = node_costs(plan)
    return Baseline(plan, costs, fsum(cost.total for cost in costs))


def baseline_plan(query: Query, workload: Workload) -> Plan:
    """The cheapest plan that uses no rule: a repeated subexpression is still computed once."""
    exprs, schedule = list(walk(query.expr)), query.schedule
    wanted = schedule.demand
    asked: dict[Expr, list[Demand]] = defaultdict(list)
    asked[query.expr].append(wanted)
    needs: dict[Expr, list[Demand]] = {}
    for expr in reversed(exprs):
        if len(asked[expr]) > 1:
            demands = list(dict.fromkeys(asked[expr]))
            asked[expr] = [a for a in demands if not any(b != a and b.covers(a) for b in demands)]
        needs[expr] = list(map(expr.operator.input_demand, asked[expr]))
        for operand in expr.inputs:
            asked[operand] += needs[expr]

    def giving(expr: Expr, needed: Demand) -> tuple[Expr, int]:
        if len(asked[expr]) == 1:
            return expr, 0
        return expr, next(n for n, demand in enumerate(asked[expr]) if demand.covers(needed))

    nodes = {}
    for expr in exprs:
        computation = Computation.direct(expr)
        for n, demand in enumerate(asked[expr]):
            inputs = [giving(operand, needs[expr][n]) for operand in expr.inputs]
            placement = Placement(Timing.QUERY, Lifetime.NONE, schedule, demand)
            nodes[expr, n] = (computation, placement, inputs)
    deployment = workload.deployment
    deployment = deployment if deployment.raw_retained else replace(deployment, raw_retained=True)
    alone = Workload((query,), workload.facts, deployment, _NO_PROVENANCE)
    return assemble(alone, nodes, {query.id: (query.expr, 0)})


def with_baselines(plan: Plan, queries: Iterable[Query]) -> Plan:
    """The plan with these queries answered by their baselines, which assume raw data."""
    workload, nodes, roots = plan.workload, list(plan.nodes), dict(plan.roots)
    for query in queries:
        alone, base = baseline_plan(query, workload), len(nodes)
        nodes += [replace(n, inputs=tuple(base + index for index in n.inputs)) for n in alone.nodes]
        roots[query.id] = base + alone.roots[query.id]
    with_raw = replace(workload, deployment=replace(workload.deployment, raw_retained=True))
    return Plan(with_raw, tuple(nodes), roots)
