"""Dynamic programming, which prices each candidate as if nothing beneath it were shared.

That is exact where a plan can only be a tree. Elsewhere it gives an upper bound and a valid plan,
but not the best one. Two queries may each find a private scan cheaper than building panes, though
one chain of panes for both is cheaper than two scans; only the MILP sees that.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from planner.physical.space import Space
from planner.selection.prices import Prices


@dataclass(frozen=True, slots=True)
class Trees:
    cost: Mapping[int, float]
    inputs: Mapping[int, tuple[int, ...]]

    def cheapest(self, options: Iterable[int]) -> int:
        return min(options, key=self.cost.__getitem__)


def cheapest_trees(space: Space, numbers: Iterable[int], prices: Prices) -> Trees:
    """`numbers` is in order, and holds everything that it reaches."""
    cost: dict[int, float] = {}
    inputs = {}
    for number in numbers:
        best = [
            min((cost[each] + prices.retention.get((number, each), 0.0), each) for each in options)
            for options in space.producers[number]
        ]
        cost[number] = prices.node[number] + sum(price for price, _ in best)
        inputs[number] = tuple(each for _, each in best)
    return Trees(cost, inputs)


def chain_bounds(space: Space, numbers: Iterable[int], prices: Prices) -> dict[int, float]:
    """A lower bound for each candidate: it and the dearest chain that it cannot do without."""
    bound: dict[int, float] = {}
    for number in numbers:
        chains = (
            min(bound[each] + prices.retention.get((number, each), 0.0) for each in options)
            for options in space.producers[number]
        )
        bound[number] = prices.node[number] + max(chains, default=0.0)
    return bound


def only_trees(space: Space, numbers: Sequence[int]) -> bool:
    """Whether no candidate's inputs could ever meet in a node that costs something."""
    reach: dict[int, int] = {}
    for bit, number in enumerate(numbers):
        reach[number] = 0
        if space.candidates[number].computation.result.reads_data:
            for options in space.producers[number]:
                through = 0
                for each in options:
                    through |= reach[each]
                if reach[number] & through:
                    return False
                reach[number] |= through
            reach[number] |= 1 << bit
    return True
