"""Independent components: sets of queries whose plans cannot touch any other's."""

from dataclasses import dataclass

from planner.ir.workload import Query
from planner.memo.memo import canonical_order
from planner.physical.space import Space


@dataclass(frozen=True, slots=True)
class Component:
    queries: tuple[Query, ...]
    numbers: tuple[int, ...]
    """Every candidate that the queries reach, in order."""


def components(space: Space) -> list[Component]:
    """Smallest first. What reads no data is free, and so joins nothing."""
    from networkx.utils import UnionFind

    def costs(number: int) -> bool:
        return space.candidates[number].computation.result.reads_data

    sets: UnionFind[int] = UnionFind()
    for number in space.producers:
        sets.union(number, *filter(costs, space.below(number)))
    for options in space.roots.values():
        sets.union(*options)

    members: dict[int, list[Query]] = {}
    for query in canonical_order(space.memo.workload.queries):
        members.setdefault(sets[space.roots[query.id][0]], []).append(query)
    found = [
        Component(
            tuple(queries), tuple(space.reachable(n for q in queries for n in space.roots[q.id]))
        )
        for queries in members.values()
    ]
    return sorted(found, key=lambda component: len(component.numbers))
