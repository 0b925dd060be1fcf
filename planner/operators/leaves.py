"""Operators with no input."""

from __future__ import annotations

from collections.abc import Sequence

from planner.ir.contract import Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    QueryOperator,
    Shapes,
    Stepwise,
    not_in_runtime,
    operator,
)
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.selection import (
    EVERY_LABEL,
    Selection,
    quote,
)
from planner.ir.shape import Shape


def format_literal(value: float | str) -> str:
    return quote(value) if isinstance(value, str) else repr(value).removesuffix(".0")


class _Leaf(Stepwise, QueryOperator):
    __slots__ = ()
    reads_clock = False

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return not types

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Contract(())


@operator("Scan")
class Scan(_Leaf):
    """The stream of samples of the selected series, staleness markers included."""

    selection: Selection

    kernel = not_in_runtime
    reads_data = True
    series_key = EVERY_LABEL

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STREAM

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return shapes.selected(self.selection)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        shape = costs.estimator.window(node.result, placement.demand.span)
        samples = shape.samples(placement.demand.span)
        if placement.timing is Timing.INGESTION:
            return shape.series * samples * costs.units.process_value
        if self.selection.rows:
            return shape.series * samples * costs.units.read_row
        return costs.scan(shape.series, samples)

    def detail(self) -> str:
        return str(self.selection)

    def text(self, inputs: Sequence[Expr]) -> str:
        return str(self.selection)


@operator("Constant")
class Constant(_Leaf):
    """A query that is one literal. Anywhere else a literal is an argument of its operator."""

    value: float | str

    kernel = kernel("streams", "constant")

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STRING if isinstance(self.value, str) else ValueType.SCALAR

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return Shape(non_negative=not isinstance(self.value, str) and self.value >= 0)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return 0.0

    def may_set(self, label: str) -> bool:
        return False

    def detail(self) -> str:
        return format_literal(self.value)

    def text(self, inputs: Sequence[Expr]) -> str:
        return format_literal(self.value)
