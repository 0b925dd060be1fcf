"""What the plan keeps for each query of the workload, and which of those a request is."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from planner import operators as op
from planner.errors import InputError
from planner.frontend.promql import lower
from planner.ir.deployment import Engine
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.plan import Plan
from planner.ir.schedule import RangeEvaluation
from planner.ir.selection import Selection
from planner.ir.time import HOUR, MINUTE, SECOND, Window
from planner.ir.workload import Query, Tie, Workload
from planner.optimizer.rules.widths import balanced

UNSTATED_STEP = MINUTE + 1
"""Stands for the step of `[1h:]`, which only the upstream knows."""
_ZOOMED = RangeEvaluation(6 * HOUR, MINUTE)
"""Any query may be graphed, and any graph widened, so each is also planned over this range."""
_LONGEST_REMEMBERED = 4096
_PARAMETER = re.compile(r"\$\{[^${}]+\}")


@dataclass(frozen=True, slots=True)
class Route:
    query: str
    """The id of a query in the workload."""
    template: Expr
    zooms: bool
    """Whether its durations and numbers may follow a panel's time range."""
    varies: bool
    """Whether variables or filters may also change its matchers, label lists and strings."""
    keeps_steps: bool
    widths: Mapping[Expr, int]
    """For an instant query: the functions of a range that are merged from panes, of this width."""


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    route: Route
    expr: Expr
    widths: Mapping[Expr, int]
    """As the route's, for the request's own expression."""


def lower_text(text: str) -> Expr | None:
    """As a server gets it: with no datasource, variable or offset beyond what the text says."""
    for metricsql in (False, True):
        try:
            return lower(text, evaluation_interval=UNSTATED_STEP, metricsql=metricsql)
        except InputError:
            continue
    return None


def as_asked(workload: Workload) -> Workload:
    """Each distinct PromQL or MetricsQL query, at an instant and over a range."""
    queries: dict[tuple[Expr, bool], Query] = {}
    for query in workload.queries:
        expr = None if query.sql else lower_text(query.text)
        if expr and expr.type in (ValueType.VECTOR, ValueType.SCALAR):
            own = query.schedule.range
            for steps in (None, own if own and own.span > _ZOOMED.span else _ZOOMED):
                schedule = replace(query.schedule, range=steps)
                name = f"{query.id} ({'range' if steps else 'instant'})"
                queries.setdefault((expr, steps is None), Query(name, query.text, expr, schedule))
    deployment = replace(workload.deployment, engine=Engine.SERVE)
    return Workload(tuple(queries.values()), workload.facts, deployment)


def routes_of(workload: Workload, plan: Plan) -> list[Route]:
    """`plan` is for `as_asked(workload)`."""
    kept: set[Expr] = set()
    widths: dict[Expr, dict[Expr, int]] = {}
    for query in plan.workload.queries:
        found = widths.setdefault(query.expr, {})
        for index in postorder([plan.roots[query.id]], lambda node: plan.nodes[node].inputs):
            node = plan.nodes[index]
            if isinstance(node.computation.operator, op.ReadKept):
                kept.add(query.expr)
            elif isinstance(node.computation.operator, op.FinalizeExactAccumulator):
                merge = plan.nodes[node.inputs[0]].computation.operator
                assert isinstance(merge, op.RaggedMerge)
                found[node.computation.result] = merge.layout.step
    routes = []
    for query in workload.queries:
        if not query.sql and (expr := lower_text(query.text)) in widths:
            assert expr is not None
            filled = query.usage.filled
            varies = Tie.FILTER in query.usage.ties or any(name[:2] != "__" for name in filled)
            routes.append(Route(query.id, expr, bool(filled), varies, expr in kept, widths[expr]))
    return routes


class Router:
    """A match only says that keeping state will pay. State is keyed by the request's expression."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_outline: dict[Hashable, list[Route]] = defaultdict(list)
        for route in sorted(routes, key=lambda route: (route.varies, route.zooms)):
            self._by_outline[_outline(route.template)].append(route)
        self._remembered = lru_cache(maxsize=1024)(self._match)

    def match(self, text: str) -> Match | None:
        return self._remembered(text) if len(text) <= _LONGEST_REMEMBERED else self._match(text)

    def _match(self, text: str) -> Match | None:
        if (expr := lower_text(text)) is None:
            return None
        for route in self._by_outline.get(_outline(expr), ()):
            pairs = list(postorder([(route.template, expr)], _operands))
            if all(_fits(ours.operator, asked.operator, route) for ours, asked in pairs):
                widths = {
                    asked: width
                    for ours, asked in pairs
                    if (width := _width(route.widths.get(ours), ours, asked))
                }
                return Match(route, expr, widths)
        return None


def _operands(pair: tuple[Expr, Expr]) -> Iterable[tuple[Expr, Expr]]:
    return zip(pair[0].inputs, pair[1].inputs, strict=True)


def _outline(root: Expr) -> Hashable:
    """Its functions, operators and metrics, which no variable is taken to change."""
    outlines: dict[Expr, int] = {}
    for expr in walk(root):
        operator = expr.operator
        name = operator.selection.metric if isinstance(operator, op.Scan) else None
        name = operator.name if isinstance(operator, op.Call) else name
        outlines[expr] = hash((type(operator), name, *map(outlines.get, expr.inputs)))
    return outlines[root]


def _fits(ours: op.Operator, asked: op.Operator, route: Route) -> bool:
    if route.varies or repr(ours) == repr(asked):
        return True
    match ours, asked:
        case op.Scan(), op.Scan():
            return _fills(ours.selection, asked.selection)
        case op.Function() | op.Aggregate() | op.Binary(), op.Call():
            # `absent` has the values of its selector's matchers as arguments.
            return ours == replace(asked, arguments=ours.arguments) and all(  # type: ignore[type-var]
                mine == theirs
                or (route.zooms if isinstance(mine, float) else _PARAMETER.search(mine or ""))
                for mine, theirs in zip(ours.arguments, asked.arguments, strict=False)
            )
        case _:
            return route.zooms


def _fills(ours: Selection, asked: Selection) -> bool:
    """Whether they differ only in the values of matchers that have a variable."""
    fixed = {test for test in ours.matchers if not _PARAMETER.search(test.value)}
    open_ = {(test.label, test.op) for test in ours.matchers if test not in fixed}
    rest = set(asked.matchers) - fixed
    return (
        fixed.issubset(asked.matchers)
        and {(test.label, test.op) for test in rest} <= open_
        and {label for label, _ in open_} <= {test.label for test in asked.matchers}
        and len(ours.any_of) == len(asked.any_of)
    )


def _width(planned: int | None, ours: Expr, asked: Expr) -> int | None:
    """Where a variable has changed a window, its panes are those that the planner would offer."""
    window, saved = window_of(asked), window_of(ours)
    if not (window and saved and asked.settled):
        return None
    if window.length == saved.length:
        return planned
    pays = planned or window.length >= _ZOOMED.span
    return max(balanced(window.length, 15 * SECOND), default=None) if pays else None


def window_of(expr: Expr) -> Window | None:
    """Of a function of one named metric's samples."""
    match expr:
        case Expr(op.Function(), (Expr(op.Range(window), (Expr(op.Scan(selection)),)),)):
            return window if selection.metric else None
        case _:
            return None
