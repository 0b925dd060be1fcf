"""The estimated size of a result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

from planner.ir.selection import NAME_LABEL, Grouping, Parameter
from planner.ir.tables import bucket_width, is_condition
from planner.ir.time import ALL_TIME, SECOND, until_now

MAX_SERIES = 1e15
"""A ceiling on estimates, so that no chain of rules can make one overflow."""


@dataclass(frozen=True, slots=True)
class Shape:
    """A result's size, for one value of each dashboard variable in it."""

    series: float = 1.0
    labels: Mapping[str, float] = field(default_factory=dict)
    other_labels: float = 1.0
    """Distinct values of any label that `labels` does not list."""
    samples_per_second: float = 0.0
    """For each series, where the result is a stream or a window on one."""
    non_negative: bool = False
    parameters: Mapping[Parameter, float] = field(default_factory=dict)
    """How many values each unbound variable can take."""
    bindings: float = 1.0
    """How many combinations of those values select anything."""
    history: float = 0.0
    """How far back a table's rows go. A metric has none."""
    span: float = 0.0
    """The length of a window on a table."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "series", min(max(1.0, float(self.series)), MAX_SERIES))
        object.__setattr__(self, "bindings", float(self.bindings))

    def distinct(self, label: str) -> float:
        default = 1.0 if label == NAME_LABEL else self.other_labels
        if self.history and (width := bucket_width(label)):
            default = 1 + self.span / width
        elif self.history and is_condition(label):
            default = 2.0
        return max(1.0, min(self.series, float(self.labels.get(label, default))))

    def over(self, length: int) -> Shape:
        """A window on a stream. Each row of a table is a series of its own, with one sample."""
        if not self.history:
            return self
        # Rows are taken to arrive at their time, so that next to none are later than now.
        span = self.history if until_now(length) >= ALL_TIME else max(1, until_now(length))
        rate = self.series * self.samples_per_second
        rows = max(1.0, rate * span / SECOND)
        return replace(self, series=rows, samples_per_second=rate / rows, span=span)

    def samples(self, length: int) -> float:
        """How many samples each series has in a window of that length, which we are."""
        return self.samples_per_second * (self.span or length) / SECOND

    def with_label(self, label: str, distinct: float) -> Shape:
        """Each series, once for each of that many values of a new label."""
        return replace(self, series=self.series * distinct, labels={**self.labels, label: distinct})

    def grouped(self, grouping: Grouping) -> Shape:
        """One series for each group. Labels are taken to be independent."""
        named = prod(map(self.distinct, grouping.labels))
        if not grouping.without:
            labels = {label: self.distinct(label) for label in grouping.labels}
            return replace(self, series=min(self.series, named), labels=labels, other_labels=1.0)
        labels = {**self.labels, **dict.fromkeys(grouping.labels, 1.0)}
        # There are at least as many groups as any one remaining label has values.
        series = max([self.series / named, *labels.values()])
        return replace(self, series=min(self.series, series), labels=labels)


def union(parts: Sequence[Shape]) -> Shape:
    """The series of all the parts. Their labels are taken to draw on the same values."""
    series = sum(part.series for part in parts)
    labels = sorted({label for part in parts for label in part.labels})
    parameters = sorted({parameter for part in parts for parameter in part.parameters})
    return Shape(
        series,
        {label: max(part.distinct(label) for part in parts) for label in labels},
        max(part.other_labels for part in parts),
        sum(part.series * part.samples_per_second for part in parts) / series,
        all(part.non_negative for part in parts),
        {
            variable: max(part.parameters.get(variable, 1.0) for part in parts)
            for variable in parameters
        },
        max(part.bindings for part in parts),
    )
