"""Streams, and windows on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from planner.ir.contract import Carries, Contract
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    QueryOperator,
    Shapes,
    Windowed,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.selection import (
    EVERY_LABEL,
    METADATA_LABELS,
)
from planner.ir.shape import Shape
from planner.ir.time import SECOND, Demand, Grid, PanelWindow, Window, format_duration


class _OfEachSeries(QueryOperator):
    """It keeps series apart, and their labels as they are."""

    __slots__ = ()
    series_key = EVERY_LABEL

    def may_set(self, label: str) -> bool:
        return False


@operator("Steps")
class Steps(_OfEachSeries):
    """A subquery's stream: its input's value at each multiple of `step` since the epoch."""

    step: int

    kernel = kernel("streams", "steps")
    settles = True
    reads_clock = False

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.VECTOR,)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STREAM

    def input_demand(self, demand: Demand) -> Demand:
        return Demand(Grid(self.step), demand.near, demand.far, demand.at)

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return replace(inputs[0], samples_per_second=SECOND / self.step)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return 0.0  # It only names a stretch of what its input made.

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.ANY.contract(node, shapes)

    def detail(self) -> str:
        return format_duration(self.step)

    def text(self, inputs: Sequence[Expr]) -> str:
        return f"steps({inputs[0].text}, {format_duration(self.step)})"


@operator("Range")
class Range(Windowed, _OfEachSeries):
    """A window on a stream."""

    window: Window

    kernel = kernel("streams", "window")
    folds = True
    reads_clock = False

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STREAM,)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.MATRIX

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return inputs[0].over(self.window.length)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return 0.0  # It only names a stretch of what its input made.

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.ANY.contract(node, shapes)

    def detail(self) -> str:
        return str(self.window)

    def text(self, inputs: Sequence[Expr]) -> str:
        return f"{inputs[0].text}{self.window}"


@operator("Latest", added=["named"])
class Latest(Windowed, _OfEachSeries):
    """An instant selector: each series' newest sample in the look-back window, unless stale.

    With `timestamps` it is `timestamp(selector)`, the one function that sees a sample's own time.
    If also `named`, it keeps the metric's name, as `info` needs.
    """

    window: Window
    timestamps: bool = False
    named: bool = False

    kernel = kernel("streams", "latest")

    @property
    def keeps_name(self) -> bool:
        return self.named or not self.timestamps

    @property
    def reads_clock(self) -> bool:
        return self.timestamps

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STREAM,)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.VECTOR

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        # Times may lie before 1970.
        return replace(inputs[0], non_negative=False) if self.timestamps else inputs[0]

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return costs.outputs(node, placement) * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.NOTHING.contract(node, shapes)

    def label_sources(self, inputs: Sequence[Expr], label: str) -> Sequence[Expr]:
        return inputs if self.keeps_name or label not in METADATA_LABELS else ()

    def detail(self) -> str:
        return f"{self.window}{', timestamps' if self.timestamps else ''}"

    def text(self, inputs: Sequence[Expr]) -> str:
        selector = inputs[0].text + self.window.modifiers
        if self.named:
            return f"timestamp_with_name({selector})"
        return f"timestamp({selector})" if self.timestamps else selector


def panel_windows(root: Expr) -> list[PanelWindow]:
    ranges = (expr.operator for expr in walk(root) if isinstance(expr.operator, Range))
    return [range_.window for range_ in ranges if isinstance(range_.window, PanelWindow)]
