"""What every mergeable state can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planner.runtime.arrays import Ints


@dataclass(frozen=True, eq=False)
class State(ABC):
    """Many states of one kind, with an array for each field. Each has seen at least one sample."""

    @abstractmethod
    def merge(self, lo: Ints, hi: Ints) -> Self:
        """One new state for each range of ours, which is not empty and is in order of time."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = [part.columns for part in parts]
        joined: dict[str, Any] = {
            name: np.concatenate([each[name] for each in columns]) for name in columns[0]
        }
        return replace(parts[0], **joined)

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def take(self, index: Ints) -> Self:
        taken: dict[str, Any] = {name: column[index] for name, column in self.columns.items()}
        return replace(self, **taken)
