"""One result from others like it: fewer series, coarser groups, or several together."""

from __future__ import annotations

from planner.ir.contract import ANY_ERROR, Carries, Contract
from planner.ir.expr import ValueType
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
    Grouping,
    Matcher,
)
from planner.operators.summaries import merged_contract


@operator("KeyFilter")
class KeyFilter(Stepwise, Physical):
    """The series of a stream, a vector or states whose labels pass."""

    matchers: tuple[Matcher, ...]

    kernel = kernel("filtering", "key_filter")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types in ((ValueType.STREAM,), (ValueType.VECTOR,), (ValueType.STATE,))

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        source = costs.estimator.shape(node.operands[0])
        if node.result.type is ValueType.STREAM:
            return source.over(placement.demand.span).series * costs.units.process_value
        return (source.series + costs.outputs(node, placement)) * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.ANY.contract(node, shapes)

    def detail(self) -> str:
        return ",".join(map(str, self.matchers))


@operator("Regroup")
class Regroup(Stepwise, Physical):
    """Grouped states, merged into coarser groups."""

    grouping: Grouping

    kernel = kernel("states", "coarsen")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STATE,)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return _merge_operands(node, placement, costs)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return merged_contract(node, shapes)

    def detail(self) -> str:
        return str(self.grouping)


@operator("Union")
class Union(Stepwise, Physical):
    """Its inputs together. States with equal labels merge, and values aggregate by `combine`."""

    combine: str | None = None

    kernel = kernel("states", "together")

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return set(types) in ({ValueType.VECTOR}, {ValueType.STATE})

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        if node.result.type is ValueType.STATE:
            return _merge_operands(node, placement, costs)
        values = sum(costs.estimator.shape(operand).series for operand in node.operands)
        return placement.demand.steps * values * costs.units.process_value

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        if self.combine is None and node.result.type is ValueType.VECTOR:
            return Contract((ANY_ERROR,) * len(node.operands), exclusive=True)
        return merged_contract(node, shapes)

    def detail(self) -> str | None:
        return self.combine


def _merge_operands(node: Computation, placement: Placement, costs: Costs) -> float:
    shape = costs.estimator.shape
    merges = sum(
        shape(part).series / shape(node.result).series * costs.merge(part, node.size)
        for part in node.operands
    )
    return costs.outputs(node, placement) * (merges + costs.prepare(node))
