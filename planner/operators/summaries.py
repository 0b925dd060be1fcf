"""Mergeable states: building one, and reading a statistic from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from planner.functions.accumulators import Accumulator
from planner.ir.contract import Carries, Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.lazy import kernel
from planner.ir.operator import (
    Costs,
    Physical,
    Shapes,
    Stepwise,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.selection import (
    EVERY_LABEL,
    Grouping,
)
from planner.ir.shape import Shape
from planner.ir.time import Window
from planner.ir.wire import stored_as
from planner.operators.calls import Aggregate, Call, Function
from planner.operators.windows import Latest


@stored_as("Sketch")
@dataclass(frozen=True, slots=True)
class Sketch:
    """A sketch family, by its name in the registry.

    A sketch with a `key` tells those groups apart within one state. A top-k sketch with none
    takes each label set as its own.
    """

    family: str
    key: Grouping | None = None

    carries: ClassVar = Carries.NOTHING

    def __str__(self) -> str:
        return f"{self.family} keyed {self.key}" if self.key else self.family


Summary: TypeAlias = Accumulator | Sketch
Statistic: TypeAlias = Latest | Function | Aggregate


@operator("SummaryAgg")
class SummaryAgg(Stepwise):
    """A state for each series of a range, or for each group of a vector or of a range."""

    summary: Summary
    grouping: Grouping | None = None

    kernel = kernel("states", "build")

    @property
    def series_key(self) -> Grouping | None:
        return self.grouping or EVERY_LABEL

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.MATRIX,) or (
            types == (ValueType.VECTOR,) and bool(self.grouping)
        )

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STATE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return inputs[0].grouped(self.grouping) if self.grouping else inputs[0]

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        per_state = costs.build(node.result, node.size) + costs.prepare(node)
        return costs.outputs(node, placement) * per_state

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return self.summary.carries.contract(node, shapes)

    def detail(self) -> str:
        return f"{self.summary} {self.grouping}" if self.grouping else str(self.summary)

    def text(self, inputs: Sequence[Expr]) -> str:
        keys = f" {self.grouping}" if self.grouping else ""
        return f"{self.summary} state{keys} of {inputs[0].text}"


def merged_contract(node: Computation, shapes: Shapes) -> Contract:
    """For a state or a statistic that is put together from those of its parts."""
    result = node.result.operator
    if isinstance(result, SummaryAgg):
        return result.summary.carries.contract(node, shapes)
    state = result.accumulator if isinstance(result, Call) else None
    return (state.carries if state else Carries.NOTHING).contract(node, shapes)


def _format(statistic: Statistic) -> str:
    return statistic.describe() if isinstance(statistic, Latest) else statistic.detail()


@operator("FinalizeExactAccumulator")
class FinalizeExactAccumulator(Stepwise, Physical):
    """A statistic's exact value, from its accumulator. `window` is None across series."""

    statistic: Statistic
    window: Window | None = None

    kernel = kernel("states", "read_exact")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STATE,)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        # `absent_over_time` looks at every state, and gives one value.
        series = max(costs.estimator.shape(expr).series for expr in (node.result, *node.operands))
        return placement.demand.steps * series * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.ANY.contract(node, shapes)  # The accumulator has already had its say.

    def detail(self) -> str:
        return _format(self.statistic)


@operator("SummaryEstimate")
class SummaryEstimate(Stepwise, Physical):
    """A statistic's estimate, from a sketch. Its own error is that of the sketch's family."""

    statistic: Statistic

    kernel = kernel("states", "read_sketch")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STATE,)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return costs.outputs(node, placement) * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.NOTHING.contract(node, shapes)

    def detail(self) -> str:
        return _format(self.statistic)
