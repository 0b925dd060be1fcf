"""Tumbling panes: a kept state for each pane, and a window as a merge of them."""

from __future__ import annotations

from collections.abc import Sequence

from planner.ir.contract import Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    Physical,
    Shapes,
    Stepwise,
    Store,
    StoreReader,
    Windowed,
    operator,
)
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.selection import (
    Grouping,
)
from planner.ir.shape import Shape
from planner.ir.time import ANY_TIME, Demand, Grid, Window
from planner.operators.kept_steps import SERIES_BYTES
from planner.operators.summaries import Summary, SummaryAgg, merged_contract


@operator("Panes")
class Panes(Store):
    """A kept state for each series (or group) of a stream and each pane (t - width, t].

    With `instants`, a pane has only the samples at t itself.
    """

    summary: Summary
    grouping: Grouping | None = None
    instants: bool = False

    kernel = kernel("panes", "fill")
    settles = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STREAM,)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STORE

    def input_demand(self, demand: Demand) -> Demand:
        return Demand(ANY_TIME, 0, demand.grid.step)

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return inputs[0].grouped(self.grouping) if self.grouping else inputs[0]

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        per_state = costs.build(node.result, node.size, node.layout) + costs.units.process_value
        return costs.outputs(node, placement) * per_state

    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float:
        return _chain_bytes(node, retention, costs, open_pane=placement.timing is Timing.INGESTION)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return self.summary.carries.contract(node, shapes)

    def detail(self) -> str:
        return SummaryAgg(self.summary, self.grouping).detail() + ", instants" * self.instants

    def text(self, inputs: Sequence[Expr]) -> str:
        kind = "instants" if self.instants else "panes"
        keys = f" {self.grouping}" if self.grouping else ""
        return f"{self.summary} {kind}{keys} of {inputs[0].text}"


@operator("PanesFromStates")
class PanesFromStates(Stepwise, Physical, Store):
    """Panes that keep the state which their input gives at the end of each."""

    kernel = kernel("streams", "unchanged")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STATE,)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return costs.outputs(node, placement) * costs.units.process_value

    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float:
        return _chain_bytes(node, retention, costs, open_pane=False)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return _of_input_state(node, shapes)


@operator("SummaryMerge")
class SummaryMerge(Windowed, Physical, StoreReader):
    """A window's state, merged from panes."""

    window: Window

    kernel = kernel("panes", "merge")
    has_layout = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STORE,)

    def store_times(self, steps: Grid) -> Grid | None:
        return self.window.edges(steps)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        per_state = _merge_panes(node, self.window, costs) + costs.prepare(node)
        return costs.outputs(node, placement) * per_state

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return _of_input_state(node, shapes)

    def detail(self) -> str:
        return str(self.window)


@operator("InnerMerge")
class InnerMerge(Windowed, StoreReader):
    """The merge of the panes of `layout` that lie wholly inside a window."""

    window: Window
    layout: Grid

    kernel = kernel("panes", "merge_inner")
    has_layout = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STORE,)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STATE

    def store_times(self, steps: Grid) -> Grid | None:
        return None

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return shapes.states(expr.inputs[0], self.window.length)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return costs.outputs(node, placement) * _merge_panes(node, self.window, costs)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return _of_input_state(node, shapes)

    def detail(self) -> str:
        return f"{self.window}, panes of {self.layout}"


@operator("RaggedMerge")
class RaggedMerge(Stepwise, Physical):
    """A window's state, from its `InnerMerge` and two ranges of one pane's width at its ends.

    Of the old end it takes the samples up to the first pane edge, and of the new end those after
    the last.
    """

    window: Window
    layout: Grid
    summary: Summary
    grouping: Grouping | None = None

    kernel = kernel("panes", "merge_ragged")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STATE, ValueType.MATRIX, ValueType.MATRIX)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        # The two ends together are one pane long, on average.
        (panes,) = node.operands[0].inputs
        ends = costs.build(panes, node.size, self.layout)
        ends *= costs.states_in_pane(panes, self.layout) / costs.estimator.shape(node.result).series
        per_state = ends + costs.merge(node.result, node.size) + costs.prepare(node)
        return costs.outputs(node, placement) * per_state

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return merged_contract(node, shapes)

    def detail(self) -> str:
        return f"{self.window}, panes of {self.layout}"


def _merge_panes(node: Computation, window: Window, costs: Costs) -> float:
    assert node.layout is not None
    (panes,), layout = node.operands, node.layout
    count = 1 if window.is_instant else window.length / layout.step
    # A table's group need not have a row in every pane.
    filled = costs.states_in_pane(panes, layout) / costs.estimator.shape(node.result).series
    return count * filled * costs.merge(panes, node.size, layout)


def _chain_bytes(node: Computation, retention: int, costs: Costs, *, open_pane: bool) -> float:
    assert node.layout is not None
    entries = retention // node.layout.step + open_pane
    states, entry = costs.states_in_pane(node.result, node.layout), costs.state_bytes(node)
    keys = costs.keys_known(node.result, retention) * SERIES_BYTES
    return costs.estimator.shape(node.result).bindings * (keys + states * entries * entry)


def _of_input_state(node: Computation, shapes: Shapes) -> Contract:
    state = node.operands[0].operator
    assert isinstance(state, Panes | SummaryAgg)
    return state.summary.carries.contract(node, shapes)
