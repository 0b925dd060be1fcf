"""Disjoint sets. Loading networkx for its own takes as long as reading a hundred rules."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence


class Sets:
    """Union-find. The least member of a set stands for it."""

    def __init__(self, count: int) -> None:
        self._above = list(range(count))

    def find(self, member: int) -> int:
        above = self._above
        while (parent := above[member]) != member:
            above[member] = member = above[parent]
        return member

    def join(self, members: Iterable[int]) -> bool:
        """Whether they were apart."""
        found = set(map(self.find, members))
        least = min(found, default=0)
        for member in found:
            self._above[member] = least
        return len(found) > 1


def linked(keys: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The positions, in the sets that common keys link.

    >>> linked(["ab", "c", "", "db"])
    [[0, 3], [1], [2]]
    """
    sets, holders = Sets(len(keys)), defaultdict(list)
    for position, own in enumerate(keys):
        for key in own:
            holders[key].append(position)
    for positions in holders.values():
        sets.join(positions)
    found = defaultdict(list)
    for position in range(len(keys)):
        found[sets.find(position)].append(position)
    return list(found.values())
