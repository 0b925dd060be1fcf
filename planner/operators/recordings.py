"""Recording rules, which only a plan for Prometheus has."""

from __future__ import annotations

from collections.abc import Sequence

from planner.ir.contract import Carries, Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.operator import (
    Costs,
    Physical,
    Shapes,
    Stepwise,
    Store,
    StoreReader,
    not_in_runtime,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.selection import (
    Matcher,
    Selection,
)
from planner.ir.shape import Shape
from planner.ir.time import Grid, Window
from planner.operators.calls import Aggregate
from planner.operators.windows import panel_windows

RECORDED_SAMPLE_BYTES = 2


@operator("Recorded")
class Recorded(Stepwise, Store):
    """A recording rule: a result that Prometheus evaluates at an interval, and stores as a metric.

    A rule that already exists has `series`, which selects what it alone writes. It is a query of
    the workload and is paid for there, so a plan gives it no input.
    """

    series: Selection | None = None
    static_labels: tuple[str, ...] = ()

    kernel = not_in_runtime
    runs_alone = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.VECTOR,) or (bool(self.series) and not types)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STORE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return inputs[0]

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return 0.0 if self.series else costs.samples_written(node.result, placement.demand.steps)

    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float:
        assert node.layout is not None
        entries = retention // node.layout.step
        samples = costs.estimator.shape(node.result).series * entries * RECORDED_SAMPLE_BYTES
        return 0.0 if self.series else costs.series_written(node.result) + samples

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.NOTHING.contract(node, shapes)

    def detail(self) -> str:
        return str(self.series or "new")

    def text(self, inputs: Sequence[Expr]) -> str:
        return f"{self.detail()} recording of {inputs[0].text}"


@operator("ReadRecorded")
class ReadRecorded(Stepwise, Physical, StoreReader):
    """A result from the newest values of a rule's series that pass `matchers`, regrouped.

    It has neither the metric's name nor its static labels.
    """

    matchers: tuple[Matcher, ...] = ()
    regroup: Aggregate | None = None

    kernel = not_in_runtime
    has_layout = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STORE,)

    def store_times(self, steps: Grid) -> Grid | None:
        return None  # A recording's newest value stands until the next.

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        """An instant selector, and an aggregation that regroups its series or drops their name."""
        assert node.layout is not None
        selected, demand = node.result, placement.demand
        if self.regroup:
            selected = Expr(node.operands[0].inputs[0].operator, node.result.inputs)
        series = costs.estimator.shape(selected).series
        samples = demand.through(Window(costs.lookback)).span / node.layout.step
        newest = costs.scan(series, samples) + 2 * demand.steps * series * costs.units.process_value
        # The mean over a panel's step selects the series once more.
        return newest * (2 if panel_windows(node.result) else 1)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.NOTHING.contract(node, shapes)

    def detail(self) -> str:
        selected = f"_{{{','.join(map(str, self.matchers))}}}" if self.matchers else "_"
        return self.regroup.format([selected]) if self.regroup else selected
