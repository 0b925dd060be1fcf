"""Shapes of expressions, from the facts about their sources."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, prod

from planner import operators as op
from planner.analysis.chains import LE_BUCKETS, VMRANGE, VMRANGE_KEY
from planner.cardinality.selectivity import Selectivity
from planner.cardinality.sign import non_negative
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.facts import Facts
from planner.ir.selection import HISTOGRAM_KEY, Grouping, Many, Matching
from planner.ir.shape import MAX_SERIES, Shape, union
from planner.ir.time import SECOND

DISTINCT_VALUES = 10.0
"""How many different values `count_values` is taken to find in a group."""


class Estimator:
    """Gives each expression its shape, and remembers it."""

    @staticmethod
    def of(facts: Facts) -> "Estimator":
        """The one that these facts hold. Every stage asks for the same shapes, and so does each
        baseline."""
        if Estimator not in facts.derived:
            facts.derived[Estimator] = Estimator(facts)
        estimator: Estimator = facts.derived[Estimator]
        return estimator

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._selectivity = Selectivity(facts)
        self._shapes: dict[Expr, Shape] = {}
        self._windows: dict[tuple[Expr, int], Shape] = {}
        self._states: dict[tuple[Expr, int], Shape] = {}

    def shape(self, expr: Expr) -> Shape:
        shapes = self._shapes
        if expr not in shapes:
            for each in walk(expr, known=shapes):
                shapes[each] = self._estimate(each, [shapes[child] for child in each.inputs])
        return shapes[expr]

    def values_folded(self, expr: Expr) -> float:
        """How many input values go into one value of a range function or an aggregation."""
        values = next((e for e in expr.inputs if e.type is ValueType.MATRIX), expr.inputs[-1])
        shape = self.shape(values)
        series = max(1.0, shape.series / self.shape(expr).series)
        if not isinstance(values.operator, op.Range):
            return series
        samples = max(1.0, shape.samples(values.operator.window.length))
        return samples * (1.0 if isinstance(expr.operator, op.Function) else series)

    def window(self, stream: Expr, length: int) -> Shape:
        if (stream, length) not in self._windows:
            self._windows[stream, length] = self.shape(stream).over(length)
        return self._windows[stream, length]

    def states(self, panes: Expr, length: int) -> Shape:
        """The series or groups that a stretch of a chain of panes has states for."""
        assert isinstance(panes.operator, op.Panes)
        if (panes, length) not in self._states:
            window, grouping = self.window(panes.inputs[0], length), panes.operator.grouping
            self._states[panes, length] = window.grouped(grouping) if grouping else window
        return self._states[panes, length]

    def _estimate(self, expr: Expr, inputs: Sequence[Shape]) -> Shape:
        match operator := expr.operator:
            case op.Scan(selection):
                return self._selectivity.shape(selection)
            case op.Constant(value):
                return Shape(non_negative=not isinstance(value, str) and value >= 0)
            case op.Latest(timestamps=True):
                return replace(inputs[0], non_negative=False)  # Times may lie before 1970.
            case op.Steps(step):
                return replace(inputs[0], samples_per_second=SECOND / step)
            case op.Range(window):
                return inputs[0].over(window.length)
            case op.InnerMerge(window):
                return self.states(expr.inputs[0], window.length)
            case op.ResidualQuery():
                return Shape(max((each.series for each in inputs), default=1.0))
            case op.SummaryAgg(_, Grouping() as grouping) | op.Panes(_, Grouping() as grouping):
                return inputs[0].grouped(grouping)
            case op.Function() | op.Aggregate() | op.Binary():
                parameters = {name: n for each in inputs for name, n in each.parameters.items()}
                bindings = prod(each.bindings for each in inputs)
                return replace(
                    _series(expr, inputs),
                    non_negative=non_negative(operator, [each.non_negative for each in inputs]),
                    parameters=parameters,
                    bindings=min(bindings, prod(parameters.values()), MAX_SERIES),
                )
            case _:
                return inputs[0]


def _series(expr: Expr, inputs: Sequence[Shape]) -> Shape:
    vectors = [
        shape
        for shape, each in zip(inputs, expr.inputs, strict=True)
        if each.type is not ValueType.SCALAR
    ]
    if expr.type is ValueType.SCALAR or not vectors:
        return Shape()
    first = vectors[0]
    match expr.operator:
        case op.Function("absent" | "absent_over_time", (_, *names_and_values)):
            return Shape(labels=dict.fromkeys(map(str, names_and_values[::2]), 1.0))
        case op.Function("histogram_quantile" | "histogram_fraction"):
            return first.grouped(HISTOGRAM_KEY)
        case op.Function("histogram_quantiles", (_, str(label), *quantiles)):
            return _with_label(first.grouped(HISTOGRAM_KEY), label, len(quantiles))
        case op.Function(name) if name == LE_BUCKETS and first.labels.get(VMRANGE, 0) > 1:
            # Ranges are taken to adjoin, so only the lowest start and +Inf add a bucket.
            return _with_label(first.grouped(VMRANGE_KEY), "le", first.distinct(VMRANGE) + 2)
        case op.Function("label_replace", (_, str(label), str(replacement), str(source), _)):
            return _relabelled(first, label, [source] if "$" in replacement else [])
        case op.Function("label_join", (_, str(label), _, *sources)):
            return _relabelled(first, label, list(map(str, sources)))
        case op.Function("info"):
            return replace(first, other_labels=max(each.other_labels for each in vectors))
        case op.Aggregate("topk" | "bottomk" | "limitk", grouping, (float(k), _)) if isfinite(k):
            return replace(first, series=min(first.series, k * first.grouped(grouping).series))
        case op.Aggregate("limit_ratio", _, (float(ratio), _)) if isfinite(ratio):
            return replace(first, series=first.series * min(1.0, abs(ratio)))
        case op.Aggregate("topk" | "bottomk" | "limitk" | "limit_ratio"):
            return first
        case op.Aggregate("count_values", grouping, (str(label), _)):
            counted = _with_label(first.grouped(grouping), label, DISTINCT_VALUES)
            return replace(counted, series=min(first.series, counted.series))
        case op.Aggregate(_, grouping):
            return first.grouped(grouping)
        case op.Binary(name, _, Matching() as matching):
            return _matched(name, matching, *vectors)
        case _:
            return first


def _relabelled(shape: Shape, label: str, sources: Sequence[str]) -> Shape:
    distinct = min(shape.series, prod(map(shape.distinct, sources), start=1.0))
    return replace(shape, labels={**shape.labels, label: distinct})


def _with_label(shape: Shape, label: str, distinct: float) -> Shape:
    return replace(shape, series=shape.series * distinct, labels={**shape.labels, label: distinct})


def _matched(name: str, matching: Matching, left: Shape, right: Shape) -> Shape:
    """Filters are taken to pass everything, so an alert is priced as if it were firing."""
    if name == "or":
        return union([left, right])
    if name in op.SET_OPERATORS:
        return left
    if matching.many:
        many, one = (left, right) if matching.many is Many.LEFT else (right, left)
        included = {label: one.distinct(label) for label in matching.include}
        return replace(many, labels={**many.labels, **included})
    # The match is one to one, so the key tells each side's series apart.
    return replace(left.grouped(matching.key), series=min(left.series, right.series))
