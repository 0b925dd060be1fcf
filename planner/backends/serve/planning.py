"""From a workload to its routes. The planner decides what is kept, for `engine: serve`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from planner import operators as op
from planner.backends.serve.routes import ZOOMED, Route, lower_text, window_of
from planner.ir.deployment import Engine, UnitCosts
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.plan import Computation, Plan
from planner.ir.workload import Query, Tie, Workload
from planner.optimizer.pipeline import Planner

_STEPPED = (ValueType.VECTOR, ValueType.SCALAR)
_VICTORIA_READ_SAMPLE = 10e-6
"""In CPU milliseconds, from timing version 1.79. The default price is Prometheus's."""


def plan_routes(workload: Workload, planner: Planner) -> list[Route]:
    """For both kinds of server, since the upstream is only known once a client has asked it."""
    routes, costs = _routes(workload, planner), workload.deployment.unit_costs
    if costs.read_sample != UnitCosts().read_sample:
        return routes
    costs = replace(costs, read_sample=_VICTORIA_READ_SAMPLE)
    faster = replace(workload, deployment=replace(workload.deployment, unit_costs=costs))
    pairs = zip(routes, _routes(faster, planner), strict=True)
    return [replace(route, on_victoria=other) for route, other in pairs]


def _routes(workload: Workload, planner: Planner) -> list[Route]:
    """Each PromQL or MetricsQL query is planned at an instant, and over a range."""
    lowered = [(query, None if query.sql else lower_text(query.text)) for query in workload.queries]
    served = [(query, expr) for query, expr in lowered if expr and expr.type in _STEPPED]
    instants: dict[Expr, Query] = {}
    ranges: dict[Expr, Query] = {}
    for query, expr in served:
        own = query.schedule.range
        widest = own if own and own.span > ZOOMED.span else ZOOMED
        for asked, steps in ((instants, None), (ranges, widest)):
            schedule = replace(query.schedule, range=steps)
            asked.setdefault(expr, Query(query.id, query.text, expr, schedule))

    def planned(queries: Iterable[Query], lateness: int) -> dict[Expr, list[Computation]]:
        deployment = replace(workload.deployment, engine=Engine.SERVE, lateness=lateness)
        asked = Workload(tuple(queries), workload.facts, deployment)
        return _ways(planner.plan(asked).plan) if asked.queries else {}

    lateness = workload.deployment.lateness
    windowed = [query for expr, query in instants.items() if any(map(window_of, walk(expr)))]
    ranged, live, past = (
        planned(ranges.values(), lateness),
        planned(windowed, lateness),
        planned(windowed, 0),
    )
    return [
        Route(
            query.id,
            expr,
            zooms=bool(filled := query.usage.filled),
            varies=Tie.FILTER in query.usage.ties or any(name[:2] != "__" for name in filled),
            keeps_steps=any(isinstance(way.operator, op.ReadKept) for way in ranged[expr]),
            widths=_widths(live.get(expr, [])),
            # Where both have panes, the one chain serves any time.
            settled_widths=_widths(past.get(expr, [])) | _widths(live.get(expr, [])),
        )
        for query, expr in served
    ]


def _ways(plan: Plan) -> dict[Expr, list[Computation]]:
    """All that each query's root is computed from."""
    return {
        query.expr: [
            plan.nodes[index].computation
            for index in postorder([plan.roots[query.id]], lambda node: plan.nodes[node].inputs)
        ]
        for query in plan.workload.queries
    }


def _widths(ways: Sequence[Computation]) -> dict[Expr, int]:
    merges = {way.result: way.operator for way in ways if isinstance(way.operator, op.RaggedMerge)}
    return {
        way.result: merges[way.operands[0]].layout.step
        for way in ways
        if isinstance(way.operator, op.FinalizeExactAccumulator)
    }
