"""The cost model's terms, laid out over a space. Every search reads its coefficients here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from math import fsum

from planner import operators as op
from planner.ir.plan import reach
from planner.optimizer.cost.model import CostModel
from planner.optimizer.physical.space import Selection, Space


@dataclass(frozen=True, slots=True)
class Prices:
    node: Mapping[int, float]
    retention: Mapping[int, Mapping[int, float]]
    """For each reader of stores: what each one's memory costs if that is its furthest reader."""

    def total(self, selection: Selection) -> float:
        reached = selection.reached()
        memory: dict[int, float] = {}
        for reader in filter(self.retention.__contains__, reached):
            for store in selection.inputs[reader]:
                memory[store] = max(memory.get(store, 0.0), self.retention[reader][store])
        return fsum([*(self.node[each] for each in reached), *memory.values()])

    def converted(self, numbers: Iterable[int], convert: Callable[[float], float]) -> "Prices":
        """The prices of these candidates alone, in another unit."""
        node = {number: convert(self.node[number]) for number in numbers}
        retention = {
            reader: {store: convert(cost) for store, cost in self.retention[reader].items()}
            for reader in filter(self.retention.__contains__, node)
        }
        return Prices(node, retention)


def price(space: Space) -> Prices:
    model = CostModel(space.memo.workload)
    node, retention = {}, {}

    @cache
    def memory(number: int, needed: int) -> float:
        store = space.candidates[number]
        return model.memory(store.computation, store.placement, needed)

    for number, inputs in space.producers.items():
        each = space.candidates[number]
        computation, placement = each.computation, each.placement
        node[number] = model.cpu(computation, placement)
        if isinstance(computation.operator, op.StoreReader):
            retention[number] = {
                n: memory(n, reach(computation, placement, space.candidates[n].computation))
                for n in inputs[0]
            }
    return Prices(node, retention)
