"""What is known, or assumed, about the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from planner.ir.selection import Matcher, Selection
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


@dataclass(frozen=True, slots=True)
class Facts:
    """Resolved facts: each metric, by datasource and name, is the union of its sources."""

    metrics: Mapping[tuple[str, str], tuple[Source, ...]] = field(default_factory=dict)
    default: Source = field(default_factory=Source)

    def sources(self, selection: Selection) -> tuple[Source, ...]:
        return self.metrics.get((selection.datasource, selection.metric or ""), (self.default,))
