"""From PromQL or MetricsQL text to an expression."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from types import MappingProxyType

import promql_parser as ast

from planner import operators as op
from planner.frontend.promql import selectors
from planner.frontend.promql.building import Value, call, earlier, operate, split
from planner.frontend.promql.metricsql import EXTENSIONS, with_le
from planner.frontend.promql.parsing import ALIASES, parse
from planner.frontend.promql.prescan import Prescan, prescan
from planner.frontend.promql.unsupported import classified
from planner.frontend.refusal import QueryError, Refusal, quoting
from planner.functions import FUNCTIONS
from planner.functions.parameters import BUCKETS
from planner.ir.expr import Expr, postorder, walk
from planner.ir.schedule import RangeEvaluation
from planner.ir.selection import ONE_GROUP, Grouping, Many, Matching, Parameter
from planner.ir.time import MINUTE, EvaluationEdge, Window


def lower(
    text: str,
    *,
    lookback: int = 5 * MINUTE,
    evaluation_interval: int = MINUTE,
    offset: int = 0,
    datasource: str = "",
    parameters: Mapping[str, Parameter] = MappingProxyType({}),
    metricsql: bool = False,
    steps: RangeEvaluation | None = None,
) -> Expr:
    """Lower a query, or raise `QueryError`.

    `evaluation_interval` is the step of a subquery that gives none. `offset` moves the whole
    evaluation into the past, as a rule group's `query_offset` does. `${name}` in a matcher's
    value stands for `parameters[name]`, if there is one. With `metricsql`, the query may use
    MetricsQL's extensions. `steps` are those of a range evaluation.

    >>> lower("sum(rate(x{b='2', a='1'}[300s])) > 1 - 0.75", offset=MINUTE)
    <vector sum(rate(x{a="1",b="2"}[5m] offset 1m)) > 0.25>
    """
    with quoting(text), classified(text, metricsql=metricsql):
        scan, tree = _parsed(text, steps, metricsql)
        lowering = _Lowering(
            scan, lookback, evaluation_interval, offset, datasource, parameters, metricsql
        )
        root = _Visit(tree, offset)
        values: dict[_Visit, Value] = {}
        for visit in postorder([root], _Visit.expand):
            values[visit] = lowering.value(visit, [values[child] for child in visit.children])
    value = values[root]
    return value if isinstance(value, Expr) else Expr(op.Constant(value))


@lru_cache(maxsize=2048)
def _parsed(text: str, steps: RangeEvaluation | None, metricsql: bool) -> tuple[Prescan, ast.Expr]:
    """Copies of a dashboard have the same texts, each with its own variables."""
    scan = prescan(text, steps)
    return scan, parse(scan, metricsql=metricsql)


@dataclass(eq=False, slots=True)
class _Visit:
    """A node, and how far the evaluation's offset moves it. Inside a subquery, it does not."""

    node: ast.Expr
    shift: int
    children: list[_Visit] = field(default_factory=list)

    def expand(self) -> list[_Visit]:
        shift = self.shift
        match self.node:
            case ast.BinaryExpr(lhs=left, rhs=right):
                nodes = [left, right]
            case ast.AggregateExpr(param=parameter, expr=vector):
                nodes = [vector] if parameter is None else [parameter, vector]
            case ast.Call(func=function, args=arguments):
                nodes = arguments[:1] if function.name == "info" else arguments
            case ast.UnaryExpr(expr=inner) | ast.ParenExpr(expr=inner):
                nodes = [inner]
            case ast.SubqueryExpr(expr=inner):
                nodes, shift = [inner], 0
            case _:
                nodes = []
        self.children = [_Visit(node, shift) for node in nodes]
        return self.children


@dataclass(frozen=True, slots=True)
class _Lowering:
    scan: Prescan
    lookback: int
    evaluation_interval: int
    offset: int
    datasource: str
    parameters: Mapping[str, Parameter]
    metricsql: bool

    def value(self, visit: _Visit, values: list[Value]) -> Value:
        arguments, inputs = split(values)
        match node := visit.node:
            case ast.NumberLiteral():
                return float(node.val)
            case ast.StringLiteral():
                return self.scan.value(node.val)
            case ast.ParenExpr():
                return values[0]
            case ast.UnaryExpr():
                return -values[0] if isinstance(values[0], float) else call(op.NEGATE, *values)
            case ast.VectorSelector():
                window = self._window(self.lookback, node, visit.shift)
                return Expr(op.Latest(window), (self._stream(self._branches(node)),))
            case ast.MatrixSelector(vector_selector=selector):
                window = self._window(_milliseconds(node.range), selector, visit.shift)
                return Expr(op.Range(window), (self._stream(self._branches(selector)),))
            case ast.SubqueryExpr():
                step = self.evaluation_interval if node.step is None else _milliseconds(node.step)
                window = self._window(_milliseconds(node.range), node, visit.shift)
                return Expr(op.Range(window), (Expr(op.Steps(step), inputs),))
            case ast.AggregateExpr():
                return Expr(op.Aggregate(str(node.op), self._grouping(node), arguments), inputs)
            case ast.BinaryExpr():
                return self._binary(node, *values)
            case ast.Call():
                return self._function(node, values, visit.shift)
            case _:
                raise QueryError(Refusal.SYNTAX, f"{type(node).__name__} is not supported")

    def _branches(self, node: ast.VectorSelector) -> selectors.Branches:
        if node.matchers.or_matchers and not self.metricsql:
            cause = "PromQL has no `or` in a selector; it is MetricsQL's, so write `metricsql:`"
            raise QueryError(Refusal.SYNTAX, cause)
        return selectors.branches_of(node, self.scan, self.parameters)

    def _stream(self, branches: selectors.Branches) -> Expr:
        return Expr(op.Scan(selectors.selection_of(branches, self.datasource)))

    def _window(
        self, length: int, node: ast.VectorSelector | ast.SubqueryExpr, shift: int
    ) -> Window:
        offset = _milliseconds(node.offset)
        if node.at is None:
            return Window(length, offset + shift)
        if node.at.at is not None:
            return Window(length, offset, self.scan.times[round(node.at.at.timestamp())])
        # `start()` and `end()` move with the evaluation, however deep they lie.
        bound = (
            EvaluationEdge.START if node.at.type == ast.AtModifierType.Start else EvaluationEdge.END
        )
        return Window(length, offset + self.offset, bound)

    def _labels(self, labels: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(map(self.scan.value, labels or ()))

    def _grouping(self, node: ast.AggregateExpr) -> Grouping:
        if node.modifier is None:
            return ONE_GROUP
        without = node.modifier.type == ast.AggModifierType.Without
        return Grouping(self._labels(node.modifier.labels), without)

    def _binary(self, node: ast.BinaryExpr, left: Value, right: Value) -> Value:
        returns_bool = node.modifier is not None and node.modifier.return_bool
        return operate(str(node.op), left, right, self._matching(node.modifier), returns_bool)

    def _matching(self, modifier: ast.BinModifier | None) -> Matching:
        if modifier is None:
            return Matching()
        labels = modifier.matching
        on = labels is not None and labels.type == ast.LabelModifierType.Include
        key = Grouping(self._labels(labels.labels if labels else ()), without=not on)
        many = None
        if modifier.card == ast.VectorMatchCardinality.ManyToOne:
            many = Many.LEFT
        elif modifier.card == ast.VectorMatchCardinality.OneToMany:
            many = Many.RIGHT
        fill = modifier.fill_values
        return Matching(key, many, self._labels(modifier.group_labels), fill.lhs, fill.rhs)

    def _function(self, node: ast.Call, values: list[Value], shift: int) -> Value:
        name = ALIASES.get(node.func.name, node.func.name)
        match name, values:
            case _ if name in EXTENSIONS:
                return EXTENSIONS[name].lower(*values)
            case _ if name not in FUNCTIONS:
                raise QueryError(Refusal.UNSUPPORTED, f"the function {name} is not supported")
            case _, [*numbers, Expr() as buckets] if (
                self.metricsql and FUNCTIONS[name].takes[-1] is BUCKETS
            ):
                return call(name, *numbers, with_le(buckets))
            case "pi", _:
                return math.pi
            case "timestamp", [Expr(op.Latest(window, timestamps=False), inputs)]:
                return Expr(op.Latest(window, timestamps=True), inputs)
            case _ if FUNCTIONS[name].labels.absence and (selector := _selector(node.args[0])):
                return call(name, *values, *selectors.absent_labels(self._branches(selector)))
            case "info", [Expr() as vector]:
                return call(name, vector, *self._info_arguments(node, vector, shift))
            # The rest see the time of the step, which an offset on windows does not move.
            case "time" | "timestamp", _:
                return earlier(call(name, *values), shift)
            case "start" | "end", _:
                return earlier(call(name), self.offset)
            case "predict_linear", [samples, ahead]:
                return call(name, samples, earlier(ahead, shift))
            case _, [] if shift and FUNCTIONS[name].takes:
                return call(name, call("vector", earlier(call("time"), shift)))
            case _:
                return call(name, *values)

    def _info_arguments(self, node: ast.Call, vector: Expr, shift: int) -> list[Value]:
        """The times of the info series, and the label, operator and value of each matcher."""
        match node.args[1:]:
            case []:
                branches: selectors.Branches = [[]]
            case [ast.VectorSelector() as selector]:
                branches = self._branches(selector)
            case _:
                raise QueryError(Refusal.SYNTAX, "info's second argument must be {label matchers}")
        matchers = selectors.info_matchers(branches)
        moments = _moments(vector) or {(shift, None)}
        if len(moments) > 1:
            cause = (
                "info over selectors with different offsets or @ is not supported: put info "
                "around each of them"
            )
            raise QueryError(Refusal.UNSUPPORTED, cause)
        latest = op.Latest(Window(self.lookback, *moments.pop()), timestamps=True, named=True)
        series = Expr(latest, (self._stream([matchers]),))
        return [series, *(text for m in matchers for text in (m.label, m.op.value, m.value))]


def _moments(root: Expr) -> set[tuple[int, int | EvaluationEdge | None]]:
    """The offset and the `@` of each selector, with those of the subqueries around it."""
    moments: dict[Expr, set[tuple[int, int | EvaluationEdge | None]]] = {}
    for expr in walk(root):
        inner = {moment for operand in expr.inputs for moment in moments[operand]}
        match expr.operator:
            case op.Scan():
                inner = {(0, None)}
            case op.Range(window) | op.Latest(window):
                inner = {
                    (offset + window.offset, window.at) if at is None else (offset, at)
                    for offset, at in inner
                }
            case _:
                pass
        moments[expr] = inner
    return moments[root]


def _selector(node: ast.Expr) -> ast.VectorSelector | None:
    while isinstance(node, ast.ParenExpr):
        node = node.expr
    if isinstance(node, ast.MatrixSelector):
        return node.vector_selector
    return node if isinstance(node, ast.VectorSelector) else None


def _milliseconds(duration: timedelta | None) -> int:
    return round(duration / timedelta(milliseconds=1)) if duration else 0
