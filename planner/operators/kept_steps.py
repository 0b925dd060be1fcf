"""Kept steps: a result that is computed once for each step of a grid."""

from __future__ import annotations

from collections.abc import Sequence

from planner.ir.contract import Carries, Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    Physical,
    Shapes,
    Stepwise,
    Store,
    StoreReader,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.shape import Shape
from planner.ir.time import Grid

FIELD_BYTES = 8
SERIES_BYTES = 64
"""What a store spends to know one series: a reference to its labels, and a place in an index."""


class _Unchanged(Stepwise):
    __slots__ = ()
    kernel = kernel("streams", "unchanged")

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return costs.outputs(node, placement) * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.ANY.contract(node, shapes)


@operator("KeptSteps")
class KeptSteps(_Unchanged, Store):
    """A result, computed once for each step of a layout and kept."""

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types in ((ValueType.VECTOR,), (ValueType.SCALAR,))

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STORE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return inputs[0]

    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float:
        assert node.layout is not None
        shape, entries = costs.estimator.shape(node.result), retention // node.layout.step
        return shape.series * shape.bindings * (SERIES_BYTES + entries * FIELD_BYTES)

    def text(self, inputs: Sequence[Expr]) -> str:
        return f"kept steps of {inputs[0].text}"


@operator("ReadKept")
class ReadKept(_Unchanged, Physical, StoreReader):
    """A result, read from its kept steps."""

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STORE,)

    def store_times(self, steps: Grid) -> Grid | None:
        return steps
