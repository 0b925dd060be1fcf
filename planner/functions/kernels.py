"""The ways that a function is computed. The runtime and the answer checker know each of these.

Numbers come as NumPy arrays. A kernel that needs more than their operators is named with `Lazy`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from planner.functions.accumulators import Accumulator
from planner.ir.lazy import Lazy

Code: TypeAlias = Callable[..., Any]


def numpy(name: str) -> Lazy:
    return Lazy("numpy", name)


def radius(name: str) -> Lazy:
    """How far two right plans' answers may differ: one of `planner.checking.answers.radii`."""
    return Lazy("planner.checking.answers.radii", name)


_OF_ITS_SIZE = radius("relative")


@dataclass(frozen=True, slots=True)
class Pointwise:
    """`compute(*numbers)`, for each value by itself."""

    compute: Code
    piece: Code | None = None
    """It is monotone wherever this function of the same numbers stays the same. Without one, it is
    monotone on each side of zero."""
    empty: Code | None = None
    """Where the same numbers give no value, if anywhere."""


@dataclass(frozen=True, slots=True)
class Accumulated:
    """`read(state, at)`, from the accumulator of each window or group. `at` is a `Place`."""

    accumulator: Accumulator
    read: Code
    radius: Code = _OF_ITS_SIZE
    defined: Code | None = None
    """Which states give a value, if not all."""


@dataclass(frozen=True, slots=True)
class Collected:
    """`read(segments, *numbers)`, from all the values of each window or group."""

    read: Code
    radius: Code = _OF_ITS_SIZE
    defined: Code | None = None
    """Which segments give a value, if not all."""


@dataclass(frozen=True, slots=True)
class OfEvaluation:
    """`compute(frame, *numbers)` gives a number, or one for each step."""

    compute: Code


@dataclass(frozen=True, slots=True)
class Whole:
    """`compute(*arguments)` takes whole vectors, numbers and strings, and gives the result.

    An aggregation's also takes `grouping`, and a binary operator's `matching`.
    """

    compute: Code


Kernel: TypeAlias = Pointwise | Accumulated | Collected | OfEvaluation | Whole
