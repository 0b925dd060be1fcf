"""The baseline: a query by itself, as written, over raw data."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from planner.ir.expr import Expr, walk
from planner.ir.plan import Computation, Lifetime, Placement, Plan, Timing, assemble
from planner.ir.time import Demand
from planner.ir.workload import Query, Workload


def baseline_plan(query: Query, workload: Workload) -> Plan:
    """The cheapest plan that uses no rule: a repeated subexpression is still computed once."""
    exprs = list(walk(query.expr))
    asked: dict[Expr, list[Demand]] = defaultdict(list)
    asked[query.expr].append(query.schedule.demand)
    for expr in reversed(exprs):
        demands = list(dict.fromkeys(asked[expr]))
        asked[expr] = [a for a in demands if not any(b != a and b.covers(a) for b in demands)]
        for operand in expr.inputs:
            asked[operand] += [
                Computation.direct(expr).operator.input_demand(each) for each in asked[expr]
            ]

    nodes = {}
    for expr in exprs:
        computation = Computation.direct(expr)
        for demand in asked[expr]:
            needed = computation.operator.input_demand(demand)
            inputs = [(e, next(d for d in asked[e] if d.covers(needed))) for e in expr.inputs]
            placement = Placement(Timing.QUERY, Lifetime.NONE, query.schedule, demand)
            nodes[expr, demand] = (computation, placement, inputs)
    alone = Workload((query,), workload.facts, replace(workload.deployment, raw_retained=True))
    return assemble(alone, nodes, {query.id: (query.expr, query.schedule.demand)})


def with_baselines(plan: Plan, queries: Iterable[Query]) -> Plan:
    """The plan with these queries answered by their baselines, which assume raw data."""
    workload, nodes, roots = plan.workload, list(plan.nodes), dict(plan.roots)
    for query in queries:
        alone, base = baseline_plan(query, workload), len(nodes)
        nodes += [replace(n, inputs=tuple(base + index for index in n.inputs)) for n in alone.nodes]
        roots[query.id] = base + alone.roots[query.id]
    with_raw = replace(workload, deployment=replace(workload.deployment, raw_retained=True))
    return Plan(with_raw, tuple(nodes), roots)
