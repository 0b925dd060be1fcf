"""Plans that Stage 2 offers. Only the cheapest is ever selected, but any of them could be."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from random import Random

from planner.ir.plan import Plan
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.physical.space import PhysicalCandidate, Selection, Space
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.trees import cheapest_trees
from planner.sketches import size_rank

_Reader = tuple[int, int] | str
"""A candidate and the position of its input, or a query."""


def offered_plans(
    space: Space,
    seed: Sequence[int] = (),
    wanted: Callable[[PhysicalCandidate], bool] = lambda _: True,
) -> Iterator[Plan]:
    """Plans for one query each. Every one goes through a wanted candidate of a shape that none
    before it had, and the rules take turns. The rest of a plan is as short as can be."""
    queries = {query.id: query for query in space.memo.workload.queries}
    weights = {number: _weight(space.candidates[number]) for number in space.producers}
    shortest = cheapest_trees(space, space.producers, Prices(weights, {})).inputs
    readers, seen = _readers(space), set[Hashable]()

    for number in _in_turn(
        space, seed, [reader for reader in readers if wanted(space.candidates[reader])]
    ):
        if _shape(space.candidates[number]) in seen:
            continue
        path: dict[int, tuple[int, ...]] = {}
        root = number
        while not isinstance(reader := readers[root], str):
            above, position = reader
            path[above] = (*shortest[above][:position], root, *shortest[above][position + 1 :])
            root = above
        selection = Selection({reader: root}, {**shortest, **path})
        place = {number: index for index, number in enumerate(selection.reached())}
        if all(
            place[source] < index for n, index in place.items() for source in selection.inputs[n]
        ):
            seen.update(_shape(space.candidates[number]) for number in place)
            yield space.plan(selection, replace(space.memo.workload, queries=(queries[reader],)))


def _weight(candidate: PhysicalCandidate) -> float:
    """Wherever an estimate may stand, one does, and the smallest: errors must add up to show."""
    if size := candidate.computation.size:
        return 1 + size_rank(size)
    exact = candidate.metric is None and candidate.computation.result.folds
    return 100 if exact else 1


def _shape(candidate: PhysicalCandidate) -> Hashable:
    return replace(candidate.computation, size=None), candidate.metric


def _readers(space: Space) -> dict[int, _Reader]:
    """For each candidate, its reader on a shortest way from some query."""
    readers: dict[int, _Reader] = {n: query for query, of in space.roots.items() for n in of}
    reached = list(readers)
    for number in reached:  # The list grows as we go.
        for position, options in enumerate(space.producers[number]):
            for option in options:
                if option not in readers:
                    readers[option] = number, position
                    reached.append(option)
    return readers


def _in_turn(space: Space, seed: Sequence[int], numbers: list[int]) -> Iterator[int]:
    """One candidate of each kind, and then the next of each. The baseline's own are left out."""
    candidates = space.candidates
    Random(bytes(choice % 256 for choice in seed)).shuffle(numbers)
    kinds: dict[object, list[int]] = defaultdict(list)
    for number in sorted(numbers, key=lambda n: _weight(candidates[n]) % 100 > 1):
        each = candidates[number]
        if each.logical.origin != AS_WRITTEN or each.metric:
            kinds[each.logical.origin, type(each.computation.operator), each.metric].append(number)
    return (option for option in chain(*zip_longest(*kinds.values())) if option is not None)
