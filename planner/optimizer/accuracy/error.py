"""An error bound, in a form that composes linearly."""

from __future__ import annotations

from dataclasses import dataclass
from math import expm1, inf, log1p

from planner.ir.plan import Size
from planner.ir.target import ErrorKind
from planner.operators import Operator
from planner.sketches import FAMILIES

SLACK = 1e-9
"""Relative room for rounding, when a bound is held against a budget."""


@dataclass(frozen=True, slots=True)
class Error:
    """How far above and below the truth an estimate may lie.

    A relative error is carried as logarithms, so that products and ratios add.
    """

    metric: ErrorKind
    up: float
    down: float

    @staticmethod
    def of(metric: ErrorKind, error: float) -> Error:
        """A relative error of 1 or more leaves nothing to bound an estimate from below.

        >>> Error.of(ErrorKind.RELATIVE, 1.0).down
        inf
        """
        if metric is ErrorKind.RELATIVE:
            return Error(metric, log1p(error), -log1p(-error) if error < 1 else inf)
        return Error(metric, error, error)

    @property
    def bound(self) -> float:
        """The least ε that this error is within.

        >>> round(Error.of(ErrorKind.RELATIVE, 0.01).inverted().bound, 6)  # 1 / 0.99 - 1
        0.010101
        """
        if self.metric is ErrorKind.RELATIVE:
            return max(expm1(min(self.up, 700)), -expm1(-self.down))
        return max(self.up, self.down)

    def inverted(self) -> Error:
        return Error(self.metric, self.down, self.up)

    def within(self, max_error: float) -> bool:
        return self.bound <= max_error * (1 + SLACK)


def sketch_error(size: Size, failure_probability: float, statistic: Operator) -> Error:
    """It is infinite where the family has no bound on the statistic."""
    family = FAMILIES[size.family]
    bound = family.bound(statistic)
    if bound is None or (family.random and failure_probability == 0):
        return Error(family.metric, inf, inf)
    return Error.of(family.metric, bound(size.parameter, failure_probability))
