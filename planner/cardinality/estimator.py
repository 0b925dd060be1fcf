"""Shapes of expressions, from the facts about their sources."""

from collections.abc import Sequence

from planner import operators as op
from planner.cardinality.selectivity import Selectivity
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.facts import Facts
from planner.ir.selection import Selection
from planner.ir.shape import Shape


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
            for part in walk(expr, known=shapes):
                inputs = [shapes[operand] for operand in part.inputs]
                shapes[part] = part.operator.shape(part, inputs, self)
        return shapes[expr]

    def selected(self, selection: Selection) -> Shape:
        return self._selectivity.shape(selection)

    def sources_bearing_on(self, selections: Sequence[Selection]) -> list[int]:
        return self._selectivity.sources_bearing_on(selections)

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
