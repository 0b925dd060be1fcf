"""Sketches of how often each value occurs. Each is an object, which its family defines."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Ints
from planner.functions.frequency import Frequency
from planner.ir.plan import Size
from planner.runtime.states.hashing import Words
from planner.sketches.state import State


class Mergeable(ABC):
    """One sketch, which no merge changes."""

    __slots__ = ()

    @classmethod
    @abstractmethod
    def merge(cls, parameter: int, parts: Sequence[Self]) -> Self: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...


class FrequencySketch(Mergeable):
    __slots__ = ()

    @classmethod
    @abstractmethod
    def build(cls, parameter: int, identities: Words) -> Self: ...

    @abstractmethod
    def estimate(self, statistic: Frequency) -> float:
        """Only for a statistic that the family answers."""


@dataclass(frozen=True, eq=False)
class Frequencies(State):
    size: Size
    sketches: NDArray[np.object_]

    @classmethod
    def of(cls, size: Size, sketches: Iterable[Mergeable]) -> Self:
        return cls(size, np.fromiter(sketches, dtype=object))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        sketches, parameter = self.sketches.tolist(), int(self.size.parameter)
        ranges = (sketches[a:b] for a, b in zip(lo.tolist(), hi.tolist(), strict=True))
        merged = (each[0].merge(parameter, each) if each[1:] else each[0] for each in ranges)
        return replace(self, sketches=np.fromiter(merged, dtype=object))

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(each.nbytes for each in self.sketches)
