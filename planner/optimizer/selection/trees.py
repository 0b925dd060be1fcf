"""Dynamic programming, which prices each candidate as if nothing beneath it were shared.

That is exact where a plan can only be a tree. Elsewhere it gives an upper bound and a valid plan,
but not the best one. Two queries may each find a private scan cheaper than building panes, though
one chain of panes for both is cheaper than two scans; only the MILP sees that.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from planner.optimizer.physical.space import Space
from planner.optimizer.selection.prices import Prices


@dataclass(frozen=True, slots=True)
class Trees:
    cost: Mapping[int, float]
    inputs: Mapping[int, tuple[int, ...]]

    def cheapest(self, options: Iterable[int]) -> int:
        return min(options, key=self.cost.__getitem__)


def cheapest_trees(space: Space, numbers: Collection[int], prices: Prices) -> Trees:
    """`numbers` is in order, and holds everything that it reaches."""
    return _relax(space, numbers, prices, sum)


def chain_bounds(space: Space, numbers: Collection[int], prices: Prices) -> Mapping[int, float]:
    """A lower bound for each candidate: it and the costliest chain that it cannot do without."""
    return _relax(space, numbers, prices, max).cost


def _relax(
    space: Space, numbers: Collection[int], prices: Prices, join: Callable[[Iterable[float]], float]
) -> Trees:
    """Bellman-Ford. An input changes only for a strictly lower cost, so no cycle is ever picked."""
    cost = dict.fromkeys(numbers, inf)
    inputs = {}
    node, retention, producers = prices.node, prices.retention, space.producers
    known = cost.__getitem__
    waiting, late = numbers, space.later_producers(numbers)
    while waiting:
        improved = set()
        for number in waiting:
            total, slots = node[number], producers[number]
            best: tuple[int, ...]
            if len(slots) != 1:
                best = tuple([min(options, key=known) for options in slots])
                total += join(map(known, best)) if best else 0.0
            elif edges := retention.get(number):
                below, store = min([(cost[option] + edges[option], option) for option in slots[0]])
                total, best = total + below, (store,)
            else:
                best = slots[0] if len(slots[0]) == 1 else (min(slots[0], key=known),)
                total += cost[best[0]]
            if total < cost[number]:
                cost[number], inputs[number] = total, best
                improved.add(number)
        waiting = () if improved.isdisjoint(late) else numbers
    return Trees(cost, inputs)


def only_trees(space: Space, numbers: Sequence[int]) -> bool:
    """Whether no candidate's inputs could ever meet in a node that costs something."""
    if space.later_producers(numbers):
        return False
    reach: dict[int, int] = {}
    for bit, number in enumerate(numbers):
        reach[number] = 0
        if space.candidates[number].computation.result.reads_data:
            for options in space.producers[number]:
                through = 0
                for option in options:
                    through |= reach[option]
                if reach[number] & through:
                    return False
                reach[number] |= through
            reach[number] |= 1 << bit
    return True
