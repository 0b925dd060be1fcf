"""Slots: the distinct choices in a component.

Many inputs choose among the same producers. Flow that reaches any of them can be pooled, so the
program needs a variable for each option of a slot, where it would need one for each edge.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from planner.optimizer.physical.space import Space
from planner.optimizer.selection.prices import Prices


@dataclass(eq=False, slots=True)
class Slot:
    needs: dict[int, float]
    """Each option, with what its memory costs if this is its furthest reader."""
    reader: int | None = None
    """Set where the choice decides an error. The slot is then that candidate's alone."""
    closes_cycle: bool = False
    within: list[Slot] = field(default_factory=list)
    """The slots that have only some of its options, the largest first. Whatever can read a short
    scan can read a longer one, so most slots on a stream nest."""

    def split(self, wanted: Container[Slot]) -> tuple[list[Slot], list[int]]:
        """Its options, as some of the `wanted` slots and the rest."""
        if not self.within:
            return [], list(self.needs)
        rest, parts = dict(self.needs), []
        for part in self.within:
            if part in wanted and part.needs.keys() <= rest.keys():
                parts.append(part)
                for option in part.needs:
                    del rest[option]
        return parts, list(rest)


def slots_of(
    space: Space, allowed: Container[int], numbers: list[int], prices: Prices
) -> dict[int, list[Slot | None]]:
    """For each input of each of `numbers`, its slot. An input that reads no data has none."""
    known: dict[object, Slot] = {}
    by_options: dict[tuple[int, ...], Slot] = {}

    def slot(number: int, position: int, options: tuple[int, ...]) -> Slot | None:
        each = space.candidates[number]
        if not each.computation.operands[position].reads_data:
            return None
        memory = prices.retention.get(number, {})
        plain = not memory and each.metric is None
        if not plain or (found := by_options.get(options)) is None:
            needs = {n: memory.get(n, 0.0) for n in options if n in allowed}
            if each.metric is not None:
                found = Slot(needs, number)
            else:
                found = known.setdefault(tuple(needs.items()), Slot(needs))
            if plain:
                by_options[options] = found
        found.closes_cycle |= bool(options) and options[-1] >= number
        return found

    slots = {n: [slot(n, *each) for each in enumerate(space.producers[n])] for n in numbers}
    for outer, inner in _nested([each for each in known.values() if len(each.needs) > 1]):
        outer.within.append(inner)
    return slots


def _nested(slots: list[Slot]) -> Iterator[tuple[Slot, Slot]]:
    having: dict[int, list[Slot]] = defaultdict(list)
    for inner in sorted(slots, key=lambda each: -len(each.needs)):
        for outer in having[next(iter(inner.needs))]:
            if inner.needs.items() < outer.needs.items():
                yield outer, inner
        for option in inner.needs:
            having[option].append(inner)
