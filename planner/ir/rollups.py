"""What a SELECT asks of a ClickHouse table, and the rollups that could answer it.

Expressions are in ClickHouse's SQL. Times are in whole seconds, as no pane is shorter.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import expm1, prod

from planner.ir.time import DAY, SECOND
from planner.ir.wire import stored_as

DAY_SECONDS = DAY // SECOND
WIDTHS = (1, 5, 30, 60, 300, 900, 3600, DAY_SECONDS)
"""Of panes. Each divides the next."""
WIDEST_FOR_STEPS = 300
"""For buckets that follow a panel's step. Up to here, a width divides each of Grafana's steps that
is wider, so that zooming out never falls back on the table."""


def occupied(groups: float, rows: float) -> float:
    """How many of the groups are expected to have a row, if each is as likely."""
    return -groups * expm1(-rows / groups)


@stored_as("RollupKey")
@dataclass(frozen=True, order=True, slots=True)
class Key:
    """A column, or an expression over a row, that a rollup may group by."""

    sql: str
    distinct: float
    """How many values it has in one pane."""
    is_column: bool = True
    is_date: bool = False
    """Whether it is the date of the row, so that it has a new value each day."""
    may_be_float: bool = False
    is_guessed: bool = False
    """Whether no file gives `distinct`."""


@stored_as("RollupDimension")
@dataclass(frozen=True, order=True, slots=True)
class Dimension:
    """What a SELECT groups or filters by. A rollup must have it, or all that it is made of."""

    whole: Key
    parts: tuple[Key, ...]

    def within(self, keys: tuple[Key, ...]) -> bool:
        return self.whole in keys or all(part in keys for part in self.parts)


@stored_as("RollupState")
@dataclass(frozen=True, order=True, slots=True)
class State:
    sql: str
    """As in `sumState(bytes)`."""
    most_items: float = 1.0
    is_set: bool = False
    """Whether its items are distinct values. Otherwise they are a histogram's bins."""


@stored_as("TimeColumn")
@dataclass(frozen=True, order=True, slots=True)
class TimeColumn:
    name: str
    type: str
    """As declared. It is empty where it is only known to be a DateTime or a DateTime64."""
    ticks: int = 0
    """How much an integer grows in a second. It is 0 for a time."""

    @property
    def in_seconds(self) -> bool:
        """Whether it is a DateTime, with no fraction."""
        return bool(re.search(r"(?i)DateTime(?!64|\(\s*\d)", self.type))


@stored_as("TableSize")
@dataclass(frozen=True, order=True, slots=True)
class TableSize:
    name: tuple[str, ...]
    rows_per_second: float
    rows: float

    @property
    def history(self) -> float:
        return max(1.0, self.rows / self.rows_per_second)


@stored_as("TableReading")
@dataclass(frozen=True, slots=True)
class Reading:
    """One SELECT's aggregates over one table."""

    table: TableSize
    dimensions: tuple[Dimension, ...]
    states: tuple[State, ...]
    columns: int
    """How many it reads from the table."""
    span: float
    """The length of its window."""
    share: float
    """Of the rows in the window, those that the table's sort key does not let it skip."""
    slack: float
    """How many rows the table must scan beside those that it wants, for each end of a range."""
    counts_by_index: bool = False
    """Whether it is a bare count, which the index gives but for the granules at the ends."""
    time: TimeColumn | None = None
    grain: int = DAY_SECONDS
    """A pane's width must divide this, to lie within one of its buckets."""
    edges: tuple[int, ...] = ()
    """For each time that it compares with: what that is always a multiple of, or 0."""

    def ragged_edges(self, width: int) -> int:
        return sum(not aligned or aligned % width != 0 for aligned in self.edges)


@stored_as("Rollup")
@dataclass(frozen=True, order=True, slots=True)
class Rollup:
    """A state of each aggregate, for each pane and each value of the keys."""

    table: TableSize
    keys: tuple[Key, ...]
    states: tuple[State, ...]
    time: TimeColumn | None = None
    width: int = DAY_SECONDS

    def answers(self, reading: Reading) -> bool:
        return (
            self.table == reading.table
            and reading.time in (None, self.time)
            and reading.grain % self.width == 0
            and all(dimension.within(self.keys) for dimension in reading.dimensions)
            and all(state in self.states for state in reading.states)
        )

    @property
    def period(self) -> float:
        """How long a stretch of the table one row sums up."""
        is_timed = self.time or any(key.is_date for key in self.keys)
        return self.width if is_timed else self.table.history

    def groups(self, rows: float) -> float:
        """How many of one pane's groups that many rows fall into, if keys are independent."""
        return occupied(min(prod(key.distinct for key in self.keys), 1e18), rows)

    @property
    def rows_per_second(self) -> float:
        return self.groups(self.table.rows_per_second * self.period) / self.period

    @property
    def reduction(self) -> float:
        """How many rows of the table one of its own stands for."""
        return self.table.rows_per_second / self.rows_per_second
