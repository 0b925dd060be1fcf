"""Every operator: those that queries are written in, and those that rules add."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from planner.ir.selection import ONE_GROUP, Grouping, Matching, Selection
from planner.ir.time import Window

Argument: TypeAlias = float | str | None
"""A literal, or None for a place that the operator's next input fills."""

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
SET_OPERATORS = frozenset({"and", "or", "unless"})
NEGATE = "negate"
"""The name of unary minus, which is a `Function`."""


@dataclass(frozen=True, slots=True)
class Scan:
    """The stream of samples of the selected series, staleness markers included."""

    selection: Selection


@dataclass(frozen=True, slots=True)
class Steps:
    """A subquery's stream: its input's value at each multiple of `step` since the epoch."""

    step: int


@dataclass(frozen=True, slots=True)
class Range:
    """A window on a stream."""

    window: Window


@dataclass(frozen=True, slots=True)
class Latest:
    """An instant selector: each series' newest sample in the look-back window, unless stale.

    With `timestamps` it is `timestamp(selector)`, the one function that sees a sample's own time.
    """

    window: Window
    timestamps: bool = False


@dataclass(frozen=True, slots=True)
class Constant:
    """A query that is one literal. Anywhere else a literal is an argument of its operator."""

    value: float | str


@dataclass(frozen=True, slots=True)
class Function:
    """A call. `absent` and `absent_over_time` end with the names and values of their labels."""

    name: str
    arguments: tuple[Argument, ...] = (None,)


@dataclass(frozen=True, slots=True)
class Aggregate:
    """An aggregation across series. The vector is the last argument."""

    name: str
    grouping: Grouping = ONE_GROUP
    arguments: tuple[Argument, ...] = (None,)


@dataclass(frozen=True, slots=True)
class Binary:
    """`matching` is set exactly when both sides are vectors."""

    name: str
    arguments: tuple[Argument, Argument] = (None, None)
    matching: Matching | None = None
    returns_bool: bool = False


class Accumulator(StrEnum):
    """An exact mergeable state of constant size."""

    SUM = "sum"
    COUNT = "count"
    MIN = "min"
    MAX = "max"
    AVG = "avg"
    VARIANCE = "variance"
    LAST = "last"
    LATEST = "latest"  # as LAST, but a staleness marker counts as a sample
    LAST_TWO = "last_two"
    COUNTER = "counter"
    CHANGES = "changes"
    REGRESSION = "regression"


@dataclass(frozen=True, order=True, slots=True)
class Sketch:
    """A sketch family, by its name in the registry."""

    family: str

    def __str__(self) -> str:
        return self.family


Summary: TypeAlias = Accumulator | Sketch
Statistic: TypeAlias = Latest | Function | Aggregate


@dataclass(frozen=True, slots=True)
class SummaryAgg:
    """A state for each series of a range or, with a grouping, for each group of a vector."""

    summary: Summary
    grouping: Grouping | None = None


@dataclass(frozen=True, slots=True)
class Panes:
    """A kept state for each series of a stream and each pane (t - width, t] of a layout."""

    summary: Summary


@dataclass(frozen=True, slots=True)
class SummaryMerge:
    """A window's state, merged from panes."""

    window: Window


@dataclass(frozen=True, slots=True)
class FinalizeExactAccumulator:
    """A statistic's exact value, from its accumulator. `window` is None across series."""

    statistic: Statistic
    window: Window | None = None


@dataclass(frozen=True, slots=True)
class SummaryEstimate:
    """A statistic's estimate, from a sketch."""

    statistic: Statistic


@dataclass(frozen=True, slots=True)
class KeptSteps:
    """A result, computed once for each step of a layout and kept."""


@dataclass(frozen=True, slots=True)
class ReadKept:
    """A result, read from its kept steps."""


QueryOperator: TypeAlias = Scan | Steps | Range | Latest | Constant | Function | Aggregate | Binary
Operator: TypeAlias = (
    QueryOperator
    | SummaryAgg
    | Panes
    | SummaryMerge
    | FinalizeExactAccumulator
    | SummaryEstimate
    | KeptSteps
    | ReadKept
)
Store: TypeAlias = Panes | KeptSteps
"""The operators whose output outlives an evaluation."""
