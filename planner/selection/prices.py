"""The cost model's terms, laid out over a space. Every search reads its coefficients here."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import fsum

from planner.cost.model import CostModel
from planner.ir.plan import reach
from planner.physical.space import Selection, Space


@dataclass(frozen=True, slots=True)
class Prices:
    node: Mapping[int, float]
    retention: Mapping[tuple[int, int], float]
    """By reader and store: what the store's memory costs if that is its furthest reader."""

    def total(self, selection: Selection) -> float:
        reached = selection.reached()
        memory: dict[int, float] = {}
        for consumer in reached:
            for producer in selection.inputs[consumer]:
                if cost := self.retention.get((consumer, producer)):
                    memory[producer] = max(memory.get(producer, 0.0), cost)
        return fsum([*(self.node[each] for each in reached), *memory.values()])


def price(space: Space) -> Prices:
    model = CostModel(space.memo.workload)
    node, retention = {}, {}
    for number in space.producers:
        each = space.candidates[number]
        node[number] = model.cpu(each.computation, each.placement)
        for producer in space.below(number):
            store = space.candidates[producer]
            if store.computation.is_store:
                needed = reach(each.computation, each.placement, store.computation)
                retention[number, producer] = model.memory(
                    store.computation, store.placement, needed
                )
    return Prices(node, retention)
