"""Sketches of how often each value occurs. Each is an object, which its family defines."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from planner.analysis.statistics import frequency_of
from planner.arrays import Ints
from planner.functions.frequency import Frequency
from planner.ir.plan import Size
from planner.ir.selection import ONE_GROUP
from planner.ir.target import ErrorKind
from planner.operators import Aggregate, Operator
from planner.sketches.hashing import Key, Words
from planner.sketches.state import State


class Mergeable(ABC):
    """One sketch. Neither a merge nor a read may change it."""

    __slots__ = ()
    metrics: ClassVar = (ErrorKind.RELATIVE,)
    statistics: ClassVar[Collection[Frequency]] = (Frequency.DISTINCT,)
    """Those that it can estimate."""

    @classmethod
    def answers(cls, statistic: Operator) -> bool:
        return frequency_of(statistic) in cls.statistics

    @classmethod
    @abstractmethod
    def merge(cls, parameter: float, parts: Sequence[Self]) -> Self: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...


class FrequencySketch(Mergeable):
    """Of the values of one series or group."""

    __slots__ = ()

    @classmethod
    @abstractmethod
    def build(cls, parameter: float, identities: Words) -> Self:
        """`identities` has a word for each value, equal where they are. They are not hashes."""

    @abstractmethod
    def estimate(self, statistic: Frequency) -> float: ...


class GroupedSketch(Mergeable):
    """Of all the groups of an aggregation at once."""

    __slots__ = ()

    @classmethod
    def answers(cls, statistic: Operator) -> bool:
        is_grouped = isinstance(statistic, Aggregate) and statistic.grouping != ONE_GROUP
        return is_grouped and super().answers(statistic)

    @classmethod
    @abstractmethod
    def build(
        cls, parameter: float, groups: Sequence[Key], owners: Ints, identities: Words
    ) -> Self:
        """`owners` has the place in `groups` of each value's group. No group is without one."""

    @abstractmethod
    def estimates(self, statistic: Frequency) -> Mapping[Key, float]:
        """For each group."""


@dataclass(frozen=True, eq=False)
class Frequencies(State):
    size: Size
    sketches: NDArray[np.object_]

    @classmethod
    def of(cls, size: Size, sketches: Iterable[Mergeable]) -> Self:
        return cls(size, np.fromiter(sketches, dtype=object))

    def merge(self, lo: Ints, hi: Ints) -> Self:
        sketches, parameter = self.sketches.tolist(), self.size.parameter
        ranges = (sketches[a:b] for a, b in zip(lo.tolist(), hi.tolist(), strict=True))
        merged = (parts[0].merge(parameter, parts) if parts[1:] else parts[0] for parts in ranges)
        return replace(self, sketches=np.fromiter(merged, dtype=object))

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(sketch.nbytes for sketch in self.sketches)
