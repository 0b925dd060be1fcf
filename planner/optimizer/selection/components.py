"""Independent components: sets of queries whose plans cannot touch any other's."""

from dataclasses import dataclass

from planner.ir.workload import Query
from planner.optimizer.memo.memo import canonical_order
from planner.optimizer.physical.space import Space


@dataclass(frozen=True, slots=True)
class Component:
    queries: tuple[Query, ...]
    numbers: tuple[int, ...]
    """Every candidate that the queries reach, in order."""


def components(space: Space) -> list[Component]:
    """Smallest first. What reads no data is free, and so joins nothing."""
    costly = {n for n in space.producers if space.candidates[n].computation.result.reads_data}
    leader = {number: number for number in space.producers}

    def find(number: int) -> int:
        while (above := leader[number]) != number:
            leader[number] = number = leader[above]
        return number

    slots = [(options[0], options) for options in space.roots.values()]
    slots += [
        (n, options) for n in costly for options in space.producers[n] if options[0] in costly
    ]
    joined = set()
    for reader, options in slots:
        first = find(reader)
        for each in options[:1] if options in joined else options:
            leader[find(each)] = first
        joined.add(options)

    members: dict[int, list[Query]] = {}
    for query in canonical_order(space.memo.workload.queries):
        members.setdefault(find(space.roots[query.id][0]), []).append(query)
    found = [
        Component(
            tuple(queries), tuple(space.reachable(n for q in queries for n in space.roots[q.id]))
        )
        for queries in members.values()
    ]
    return sorted(found, key=lambda component: len(component.numbers))
