"""What must be known of a function, an aggregation or a binary operator.

A fact has a default only where that default can cost a saving, and never give a wrong answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from math import copysign
from typing import Any

from planner.functions.accumulators import Accumulator
from planner.functions.frequency import Frequency
from planner.functions.kernels import Accumulated, Kernel
from planner.functions.parameters import Argument, Arguments, Parameter
from planner.ir.contract import Carries
from planner.ir.expr import ValueType
from planner.ir.selection import EVERY_LABEL, Grouping
from planner.ir.shape import Shape


class Language(StrEnum):
    """Where a name can be written."""

    PROMQL = "PromQL"  # and so in MetricsQL too
    METRICSQL = "MetricsQL"
    NONE = "none"  # only a front end makes it


class Sign(Enum):
    """When a result cannot be negative. Error contracts rest on this, so it is never a guess."""

    ANY = auto()
    NON_NEGATIVE = auto()
    LIKE_ALL = auto()  # if none of its arguments can be
    LIKE_ANY = auto()  # if one of them cannot be
    LIKE_FIRST = auto()
    LIKE_INPUTS = auto()  # whatever its literals are
    LIKE_QUANTILE = auto()  # as LIKE_ALL, if the first is a literal

    def non_negative(self, arguments: Arguments, inputs: Sequence[bool]) -> bool:
        """Whether all its values are at least zero (or NaN), given that of its inputs."""
        rest = iter(inputs)
        # -0.0 counts as negative, since dividing by it gives -Inf.
        signs = [
            next(rest) if value is None else isinstance(value, str) or copysign(1, value) > 0
            for value in arguments
        ]
        match self:
            case Sign.ANY | Sign.NON_NEGATIVE:
                return self is Sign.NON_NEGATIVE
            case Sign.LIKE_ALL:
                return all(signs)
            case Sign.LIKE_ANY:
                return any(signs)
            case Sign.LIKE_FIRST:
                return signs[0]
            case Sign.LIKE_INPUTS:
                return all(inputs)
            case Sign.LIKE_QUANTILE:
                return all(signs) and arguments[0] is not None


class Sorts(Enum):
    """What it costs beyond one pass over each input value."""

    NOTHING = auto()
    VALUES = auto()  # of each window or group
    VALUES_TWICE = auto()
    SERIES = auto()  # all of them, and the result keeps that order
    HEAP = auto()  # the best k of each group, and the result keeps that order


class Clock(Enum):
    """Which time goes into a function's value."""

    NONE = auto()
    STEP = auto()  # that of the step, or of a sample
    EVALUATION = auto()  # the whole evaluation's, so a step's value cannot be kept for the next


class Quantile(Enum):
    """Which of n sorted values, counted from 0, a quantile takes."""

    INTERPOLATED = auto()  # φ(n - 1)
    DISCRETE = auto()  # ⌈φn⌉ - 1, as SQL's `percentile_disc` does
    FLOOR = auto()  # ⌊φn⌋, as ClickHouse's `quantileExact` does


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    doc: str
    """What it gives, as a phrase for the manual."""
    language: Language
    takes: tuple[Parameter, ...]
    variadic: int | None = 0
    """If not 0, the last parameter may be left out, or given up to this many times. None is any."""
    sign: Sign
    sorts: Sorts
    kernel: Kernel
    carries: Carries = Carries.NOTHING
    """Its error contract. One that has an accumulator takes that of the accumulator."""
    statistic: Quantile | Frequency | None = None
    """What a sketch must estimate, to stand in for it."""
    linear: bool = False
    """Whether its mean over time is itself of its input's mean, which lets a panel zoom out."""

    @property
    def accumulator(self) -> Accumulator | None:
        return self.kernel.accumulator if isinstance(self.kernel, Accumulated) else None

    @property
    def orders(self) -> bool:
        return self.sorts in (Sorts.SERIES, Sorts.HEAP)

    def parameters(self, count: int) -> tuple[Parameter, ...] | None:
        """The parameter of each of that many arguments. None if it cannot have that many."""
        if self.variadic == 0:
            return self.takes if count == len(self.takes) else None
        extra = count - len(self.takes) + 1
        fits = extra >= 0 and (self.variadic is None or extra <= self.variadic)
        return self.takes[:-1] + self.takes[-1:] * extra if fits else None


def no_labels(arguments: Arguments) -> Sequence[Argument]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What a function does to series. `DROPS_NAME` and `KEEPS_NAME` give one for each of theirs."""

    keeps_name: bool
    key: Grouping | None
    """The groups of series on which it works independently, if it does."""
    shape: Callable[[Arguments, Sequence[Shape]], Shape] = lambda _, vectors: vectors[0]
    """Its series, from those of its vectors or its range."""
    reads: Callable[[Arguments], Sequence[Argument]] = no_labels
    writes: Callable[[Arguments], Sequence[Argument]] | None = no_labels
    """None if the data decides which."""
    absence: bool = False
    """Whether it gives a series only where its input has none, and with none of its labels."""


DROPS_NAME = Labels(keeps_name=False, key=EVERY_LABEL)
KEEPS_NAME = Labels(keeps_name=True, key=EVERY_LABEL)


@dataclass(frozen=True, kw_only=True)
class FunctionDefinition(Definition):
    returns: ValueType | None
    """None for the type of its argument."""
    labels: Labels
    clock: Clock
    lowered: bool = False
    """Whether the front end adds arguments of its own after the first."""


@dataclass(frozen=True, kw_only=True)
class AggregateDefinition(Definition):
    selects: bool
    """Whether it passes some of its input's series on as they are. Otherwise it gives groups."""
    by_group: bool
    """Whether a filter on its groups may as well come after it."""
    shape: Callable[[Arguments, Grouping, Shape], Shape]
    writes: Callable[[Arguments], Sequence[Argument]] = no_labels
    combiner: str | None = None
    """The aggregation by which its values for some parts give its value for the whole."""


class BinaryKind(Enum):
    ARITHMETIC = auto()
    COMPARISON = auto()  # a filter, or 0 and 1 with `bool`
    INTERSECTION = auto()  # some of the left side's series, whatever their values
    UNION = auto()


@dataclass(frozen=True, kw_only=True)
class BinaryDefinition(Definition):
    kind: BinaryKind
    precedence: int
    """The higher, the tighter it binds."""
    drops_name: bool
    """Whether it does on every version of Prometheus, with no `bool`."""
    constant: Callable[[float, float], float] | None
    """Its value on two literals. As in Go, nothing raises."""

    @property
    def on_sets(self) -> bool:
        return self.kind in (BinaryKind.INTERSECTION, BinaryKind.UNION)


def function(
    name: str,
    doc: str,
    takes: Sequence[Parameter],
    kernel: Kernel,
    sign: Sign,
    *,
    returns: ValueType | None = ValueType.VECTOR,
    labels: Labels = DROPS_NAME,
    clock: Clock = Clock.NONE,
    sorts: Sorts = Sorts.NOTHING,
    language: Language = Language.PROMQL,
    **more: Any,
) -> FunctionDefinition:
    """A function that is like most unless it says otherwise. The tests run each, to hold it to
    what it says of its type, labels, sign and clock."""
    return FunctionDefinition(
        name=name,
        doc=doc,
        language=language,
        takes=tuple(takes),
        returns=returns,
        labels=labels,
        sign=sign,
        clock=clock,
        sorts=sorts,
        kernel=kernel,
        **more,
    )
