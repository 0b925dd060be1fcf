"""Prices split evenly among the queries that could use each candidate.

No plan pays less than its queries' shares, so they give a lower bound. Under them what many could
read looks cheap, so the cheapest trees share much. Both stand in where the solver runs out of time.
"""

from collections.abc import Sequence

from planner.ir.workload import Query
from planner.optimizer.physical.space import Space
from planner.optimizer.selection.prices import Prices


def shares(space: Space, queries: Sequence[Query], numbers: Sequence[int], whole: Prices) -> Prices:
    """`numbers` is in order, and is all that the queries reach."""
    users = dict.fromkeys(numbers, 0)  # a bit for each query
    for bit, query in enumerate(queries):
        for root in space.roots[query.id]:
            users[root] |= 1 << bit
    late = space.later_producers(numbers)
    while True:
        before = [users[each] for each in late]
        for number in reversed(numbers):
            for each in space.below(number):
                users[each] |= users[number]
        if before == [users[each] for each in late]:
            break
    count = {number: each.bit_count() for number, each in users.items()}
    retention = {
        reader: {
            store: cost / count[store]
            for store, cost in whole.retention[reader].items()
            if store in count
        }
        for reader in filter(whole.retention.__contains__, numbers)
    }
    return Prices({number: whole.node[number] / count[number] for number in numbers}, retention)
