"""What planning may spend: time on the clock, and counted work in the solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

ALWAYS_BUILT = 200
"""A workload of so few expressions gets all of its offers, whatever the time."""


class OutOfTimeError(Exception):
    """The deadline passed in the middle of a step, which has nothing to show for it."""


@dataclass(frozen=True, slots=True)
class Budget:
    deadline: float = inf
    """By `time.monotonic`, which all processes of a machine share."""
    work: float = inf
    """For each component: the solver's iterations, times the rows that each goes through."""

    @property
    def seconds(self) -> float:
        return max(0.0, self.deadline - monotonic())

    def within(self, seconds: float) -> "Budget":
        return replace(self, deadline=min(self.deadline, monotonic() + seconds))

    def check(self) -> None:
        if monotonic() >= self.deadline:
            raise OutOfTimeError

    def watch(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as there is time."""
        return iter(items) if self.deadline == inf else self._watched(items)

    def _watched(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if monotonic() >= self.deadline:
                raise OutOfTimeError
            yield item


UNLIMITED = Budget()
