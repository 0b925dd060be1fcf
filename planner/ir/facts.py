"""What is known, or assumed, about the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from planner.ir.selection import NAME_LABEL, Matcher, Selection
from planner.ir.time import SECOND


@dataclass(frozen=True, slots=True)
class Source:
    """A set of series with one sample interval: a scraped metric, or one rule's output."""

    series: float = 1000
    sample_interval: int = 15 * SECOND
    counter: bool = False
    non_negative: bool = False
    labels: Mapping[str, float] = field(default_factory=dict)
    """How many distinct values each label has."""
    other_labels: float = 10
    """The same for any label not listed. It is 1 where there are no others."""
    static_labels: Mapping[str, str] = field(default_factory=dict)
    """Labels with one known value."""
    selectors: Mapping[frozenset[Matcher], float] = field(default_factory=dict)
    """Measured series counts."""
    shortest_sample_interval: int = 0
    longest_sample_interval: int = 0
    """Where its jobs differ. Zero stands for `sample_interval`."""

    @property
    def sample_intervals(self) -> tuple[int, int]:
        """The shortest and the longest of any of its series."""
        usual = self.sample_interval
        return min(self.shortest_sample_interval or usual, usual), max(
            self.longest_sample_interval, usual
        )


@dataclass(frozen=True, slots=True)
class Declaration:
    """A column as it was declared for its own engine."""

    dialect: str
    type: str
    """As it was written. An enum that has a name is written out, as `ENUM('a', 'b')`."""
    name: str = ""
    """As the engine folds it, where case counts."""
    key: bool = False
    """Whether it is part of the primary key."""
    enum: str = ""
    """The name that its enum was created with."""


@dataclass(frozen=True, slots=True)
class Column:
    type: str
    """As DuckDB writes it."""
    distinct: float | None = None
    non_negative: bool = False
    nullable: bool = True
    declared: Declaration | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Table:
    """A table that rows are only ever added to, each at the time in its `time_column`."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    """By name, in lower case. None are listed where the schema is unknown."""
    time_column: str = ""
    rows_per_second: float = 1000
    rows: float = 1e6
    """How many it holds in all, which is what a query with no old end reads."""
    time_assumed: bool = False
    """Whether `time_column` is only the first timestamp, and no file names it."""
    definition: str = ""
    """Its CREATE statement. Only a workload for ClickHouse keeps this, or `expressions`."""
    expressions: Mapping[str, float] = field(default_factory=dict)
    """How many distinct values an expression over a row has, by its SQL."""

    @property
    def hides_later_rows(self) -> bool:
        """Whether a row has not arrived until its time. Only a declared time column says so."""
        return bool(self.time_column) and not self.time_assumed


@dataclass(frozen=True)
class Facts:
    """Resolved facts: each metric, by datasource and name, is the union of its sources."""

    metrics: Mapping[tuple[str, str], tuple[Source, ...]] = field(default_factory=dict)
    """Under the empty name is a source for each measured selector that names no metric."""
    default: Source = field(default_factory=Source)
    tables: Mapping[str, Table] = field(default_factory=dict)
    """By name, in lower case."""

    @cached_property
    def derived(self) -> dict[type, Any]:
        """What has been worked out from these facts, by its class. It goes when they do."""
        return {}

    def table(self, selection: Selection) -> Table:
        return self.tables.get(selection.metric or "", Table())

    def sources(self, selection: Selection) -> tuple[Source, ...]:
        listed = self.metrics.get((selection.datasource, selection.metric or ""), ())
        if selection.metric is not None:
            return listed or (self.default,)
        asked = frozenset(selection.matchers)
        fitting = (
            (source, matchers)
            for source in listed
            for matchers in source.selectors
            # Nothing says what share of the series a further matcher on the name would pass.
            if matchers <= asked and all(m.label != NAME_LABEL for m in asked - matchers)
        )
        closest = max(fitting, key=lambda fit: (len(fit[1]), -fit[0].series), default=None)
        return (closest[0] if closest else self.default,)
