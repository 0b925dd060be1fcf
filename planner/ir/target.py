"""Accuracy targets."""

from dataclasses import dataclass
from enum import StrEnum


class ErrorKind(StrEnum):
    RANK = "rank"
    RELATIVE = "relative"
    ABSOLUTE = "absolute"
    FREQUENCY = "frequency"


class Scope(StrEnum):
    PER_VALUE = "per_value"
    WHOLE_RESULT = "whole_result"


@dataclass(frozen=True, slots=True)
class Target:
    """An error that a query tolerates. A query with no target must be exact."""

    max_error: float
    failure_probability: float = 0.01
    metric: ErrorKind | None = None
    scope: Scope = Scope.PER_VALUE

    def accepts(self, metric: ErrorKind) -> bool:
        """`frequency` must be named, since it lets a top-k have the wrong members."""
        return metric is self.metric if self.metric else metric is not ErrorKind.FREQUENCY

    def __str__(self) -> str:
        scope = "for the whole result" if self.scope is Scope.WHOLE_RESULT else "per value"
        metric = self.metric or "any"
        return f"{metric} error ≤ {self.max_error:g}, δ ≤ {self.failure_probability:g} {scope}"
