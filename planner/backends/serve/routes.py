"""What the plan keeps for each query of the workload, and which of those a request is."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from planner import operators as op
from planner.errors import InputError
from planner.frontend.promql import lower
from planner.ir.expr import Expr, postorder, walk
from planner.ir.schedule import RangeEvaluation
from planner.ir.selection import Selection
from planner.ir.time import HOUR, MINUTE, SECOND, Window
from planner.optimizer.rules.widths import balanced

UNSTATED_STEP = MINUTE + 1
"""Stands for the step of `[1h:]`, which only the upstream knows."""
ZOOMED = RangeEvaluation(6 * HOUR, MINUTE)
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
    settled_widths: Mapping[Expr, int]
    """The same for a time that is settled. With nothing fresh to fetch, shorter windows pay."""
    on_victoria: "Route | None" = None
    """The same query, as it is planned at VictoriaMetrics's prices."""


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    route: Route
    expr: Expr
    widths: Mapping[Expr, int]
    """As the route's, for the request's own expression."""

    def saves(self, ranged: bool) -> bool:
        return self.route.keeps_steps if ranged else bool(self.widths)


def lower_text(text: str) -> Expr | None:
    """As a server gets it: with no datasource, variable or offset beyond what the text says."""
    for metricsql in (False, True):
        try:
            return lower(text, evaluation_interval=UNSTATED_STEP, metricsql=metricsql)
        except InputError:
            continue
    return None


class Router:
    """A match only says that keeping state will pay. State is keyed by the request's expression."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_outline: dict[Hashable, list[Route]] = defaultdict(list)
        for route in sorted(routes, key=lambda route: (route.varies, route.zooms)):
            self._by_outline[_outline(route.template)].append(route)
        self._remembered = lru_cache(maxsize=1024)(self._match)

    def match(self, text: str, settled: bool = False, victoria: bool = False) -> Match | None:
        find = self._remembered if len(text) <= _LONGEST_REMEMBERED else self._match
        return find(text, settled, victoria)

    def _match(self, text: str, settled: bool, victoria: bool) -> Match | None:
        if (expr := lower_text(text)) is None:
            return None
        for route in self._by_outline.get(_outline(expr), ()):
            pairs = list(postorder([(route.template, expr)], _operands))
            if all(_fits(ours.operator, asked.operator, route) for ours, asked in pairs):
                priced = (route.on_victoria if victoria else None) or route
                planned = priced.settled_widths if settled else priced.widths
                widths = {
                    asked: width
                    for ours, asked in pairs
                    if (width := _width(planned.get(ours), ours, asked))
                }
                return Match(priced, expr, widths)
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
    pays = planned or window.length >= ZOOMED.span
    return max(balanced(window.length, 15 * SECOND), default=None) if pays else None


def window_of(expr: Expr) -> Window | None:
    """Of a function of one named metric's samples."""
    match expr:
        case Expr(op.Function(), (Expr(op.Range(window), (Expr(op.Scan(selection)),)),)):
            return window if selection.metric else None
        case _:
            return None
