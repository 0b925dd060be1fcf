"""What every mergeable state can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Columns, Ints


@dataclass(frozen=True, eq=False)
class State(ABC):
    """Many states of one kind, with an array for each field. Each has seen at least one sample."""

    @abstractmethod
    def merge(self, lo: Ints, hi: Ints) -> Self:
        """One new state for each range of ours, which is not empty and is in order of time."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(part.columns.values() for part in parts), strict=True)
        return parts[0].with_columns([np.concatenate(field) for field in fields])

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def take(self, index: Ints) -> Self:
        return self.with_columns([column[index] for column in self.columns.values()])

    def with_columns(self, columns: Columns) -> Self:
        """Other states of this kind."""
        return type(self)(**vars(self) | dict(zip(self.columns, columns, strict=True)))
