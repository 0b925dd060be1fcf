"""Every operator: those that queries are written in, and those that rules add."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from planner.ir.selection import ONE_GROUP, Grouping, Matcher, Matching, Parameter, Selection
from planner.ir.time import Grid, Window
from planner.ir.wire import stored_as

Argument: TypeAlias = float | str | None
"""A literal, or None for a place that the operator's next input fills."""

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
SET_OPERATORS = frozenset({"and", "or", "unless"})
ORDERINGS = frozenset({"sort", "sort_desc", "sort_by_label", "sort_by_label_desc"})
NEGATE = "negate"
"""The name of unary minus, which is a `Function`."""


@stored_as("Scan")
@dataclass(frozen=True, slots=True)
class Scan:
    """The stream of samples of the selected series, staleness markers included."""

    selection: Selection


@stored_as("Steps")
@dataclass(frozen=True, slots=True)
class Steps:
    """A subquery's stream: its input's value at each multiple of `step` since the epoch."""

    step: int


@stored_as("Range")
@dataclass(frozen=True, slots=True)
class Range:
    """A window on a stream."""

    window: Window


@stored_as("Latest", added=["named"])
@dataclass(frozen=True, slots=True)
class Latest:
    """An instant selector: each series' newest sample in the look-back window, unless stale.

    With `timestamps` it is `timestamp(selector)`, the one function that sees a sample's own time.
    If also `named`, it keeps the metric's name, as `info` needs.
    """

    window: Window
    timestamps: bool = False
    named: bool = False


@stored_as("Constant")
@dataclass(frozen=True, slots=True)
class Constant:
    """A query that is one literal. Anywhere else a literal is an argument of its operator."""

    value: float | str


@stored_as("Function")
@dataclass(frozen=True, slots=True)
class Function:
    """A call. `absent` and `absent_over_time` end with the names and values of their labels."""

    name: str
    arguments: tuple[Argument, ...] = (None,)


@stored_as("Aggregate")
@dataclass(frozen=True, slots=True)
class Aggregate:
    """An aggregation across series. Its values are the last argument.

    Those are a vector, or a range of a table's rows, all of which count.
    """

    name: str
    grouping: Grouping = ONE_GROUP
    arguments: tuple[Argument, ...] = (None,)


@stored_as("Binary")
@dataclass(frozen=True, slots=True)
class Binary:
    """`matching` is set exactly when both sides are vectors."""

    name: str
    arguments: tuple[Argument, Argument] = (None, None)
    matching: Matching | None = None
    returns_bool: bool = False


@stored_as("Relation")
@dataclass(frozen=True, slots=True)
class Relation:
    """What a remainder reads as one table.

    With `values`, it takes one vector for each. It has a row for each group that any of them has,
    or exactly one row if there are no `keys`. Its columns are k0, k1, … and v0, v1, …, with NULL
    for an absent label or value. Without, it takes one range, and is those rows of the table.
    """

    table: str
    keys: tuple[str, ...] = ()
    """The labels that tell groups apart."""
    values: tuple[str, ...] = ()
    """For each vector, an aggregate over the table that has its type. It is never evaluated."""

    @property
    def width(self) -> int:
        """How many inputs it takes."""
        return len(self.values) or 1


@stored_as("Remainder")
@dataclass(frozen=True, slots=True)
class ResidualQuery:
    """What is left of a SQL query above its aggregates, as a query in DuckDB's SQL.

    It reads `relations` as the tables input_0, input_1, …, and the evaluation's time as `$now`.
    """

    sql: str
    relations: tuple[Relation, ...] = ()
    verbatim: tuple[bool, ...] = ()
    """For each input, whether its values are only shown, and decide nothing else."""
    parameters: tuple[Parameter, ...] = ()
    """The dashboard variables that `sql` still spells as `${name}`."""


@stored_as("Accumulator")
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


@stored_as("Sketch")
@dataclass(frozen=True, slots=True)
class Sketch:
    """A sketch family, by its name in the registry.

    A sketch with a `key` tells those groups apart within one state. A top-k sketch with none
    takes each label set as its own.
    """

    family: str
    key: Grouping | None = None

    def __str__(self) -> str:
        return f"{self.family} keyed {self.key}" if self.key else self.family


Summary: TypeAlias = Accumulator | Sketch
Statistic: TypeAlias = Latest | Function | Aggregate


@stored_as("SummaryAgg")
@dataclass(frozen=True, slots=True)
class SummaryAgg:
    """A state for each series of a range, or for each group of a vector or of a range."""

    summary: Summary
    grouping: Grouping | None = None


@stored_as("Panes")
@dataclass(frozen=True, slots=True)
class Panes:
    """A kept state for each series (or group) of a stream and each pane (t - width, t].

    With `instants`, a pane has only the samples at t itself.
    """

    summary: Summary
    grouping: Grouping | None = None
    instants: bool = False


@stored_as("PanesFromStates")
@dataclass(frozen=True, slots=True)
class PanesFromStates:
    """Panes that keep the state which their input gives at the end of each."""


@stored_as("SummaryMerge")
@dataclass(frozen=True, slots=True)
class SummaryMerge:
    """A window's state, merged from panes."""

    window: Window


@stored_as("InnerMerge")
@dataclass(frozen=True, slots=True)
class InnerMerge:
    """The merge of the panes of `layout` that lie wholly inside a window."""

    window: Window
    layout: Grid


@stored_as("RaggedMerge")
@dataclass(frozen=True, slots=True)
class RaggedMerge:
    """A window's state, from its `InnerMerge` and two ranges of one pane's width at its ends.

    Of the old end it takes the samples up to the first pane edge, and of the new end those after
    the last.
    """

    window: Window
    layout: Grid
    summary: Summary
    grouping: Grouping | None = None


@stored_as("KeyFilter")
@dataclass(frozen=True, slots=True)
class KeyFilter:
    """The series of a stream, a vector or states whose labels pass."""

    matchers: tuple[Matcher, ...]


@stored_as("Regroup")
@dataclass(frozen=True, slots=True)
class Regroup:
    """Grouped states, merged into coarser groups."""

    grouping: Grouping


@stored_as("Union")
@dataclass(frozen=True, slots=True)
class Union:
    """Its inputs together. States with equal labels merge, and values aggregate by `combine`."""

    combine: str | None = None


@stored_as("FinalizeExactAccumulator")
@dataclass(frozen=True, slots=True)
class FinalizeExactAccumulator:
    """A statistic's exact value, from its accumulator. `window` is None across series."""

    statistic: Statistic
    window: Window | None = None


@stored_as("SummaryEstimate")
@dataclass(frozen=True, slots=True)
class SummaryEstimate:
    """A statistic's estimate, from a sketch."""

    statistic: Statistic


@stored_as("KeptSteps")
@dataclass(frozen=True, slots=True)
class KeptSteps:
    """A result, computed once for each step of a layout and kept."""


@stored_as("ReadKept")
@dataclass(frozen=True, slots=True)
class ReadKept:
    """A result, read from its kept steps."""


@stored_as("Recorded")
@dataclass(frozen=True, slots=True)
class Recorded:
    """A recording rule: a result that Prometheus evaluates at an interval, and stores as a metric.

    A rule that already exists has `series`, which selects what it alone writes.
    """

    series: Selection | None = None
    static_labels: tuple[str, ...] = ()


@stored_as("ReadRecorded")
@dataclass(frozen=True, slots=True)
class ReadRecorded:
    """A result from the newest values of a rule's series that pass `matchers`, regrouped.

    It has neither the metric's name nor its static labels.
    """

    matchers: tuple[Matcher, ...] = ()
    regroup: Aggregate | None = None


QueryOperator: TypeAlias = (
    Scan | Steps | Range | Latest | Constant | Function | Aggregate | Binary | ResidualQuery
)
Operator: TypeAlias = (
    QueryOperator
    | SummaryAgg
    | Panes
    | PanesFromStates
    | SummaryMerge
    | InnerMerge
    | RaggedMerge
    | KeyFilter
    | Regroup
    | Union
    | FinalizeExactAccumulator
    | SummaryEstimate
    | KeptSteps
    | ReadKept
    | Recorded
    | ReadRecorded
)
Store: TypeAlias = Panes | PanesFromStates | KeptSteps | Recorded
"""The operators whose output outlives an evaluation."""
StoreReader: TypeAlias = SummaryMerge | InnerMerge | ReadKept | ReadRecorded
