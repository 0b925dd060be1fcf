"""Contexts: what is evaluated together, and when."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from planner.ir.selection import quote
from planner.ir.time import ANY_TIME, HOUR, SECOND, Demand, Grid, format_duration

ONCE = SECOND / HOUR
"""The rate of a one-off query, whose cost is spread over an hour."""


@dataclass(frozen=True, slots=True)
class RangeEvaluation:
    """Steps on multiples of `step`, going back `span` from the last one before now."""

    span: int
    step: int


@dataclass(frozen=True, slots=True)
class Schedule:
    """When a query runs. Queries with equal schedules form one context.

    With `every`, it runs at that interval, at a `phase` that is constant even where it is not
    declared. Without, it runs `rate` times a second at unknown times. `activity` scales the runs
    that really happen: a dashboard's viewers, and the share of the day that it is open.
    """

    every: int | None = None
    phase: int | None = None
    rate: float = ONCE
    range: RangeEvaluation | None = None
    group: str = ""
    activity: float = 1.0
    alone: str = ""
    """The id of its one query, on an engine that shares nothing between queries."""

    def __post_init__(self) -> None:
        if self.every is not None and self.phase is not None:
            object.__setattr__(self, "phase", self.phase % self.every)

    @property
    def runs_per_second(self) -> float:
        return self.activity * (self.rate if self.every is None else SECOND / self.every)

    @property
    def demand(self) -> Demand:
        """What one evaluation asks of a query's root."""
        if self.range:
            span = self.range.span - self.range.span % self.range.step
            return Demand(Grid(self.range.step), far=span + 1)
        if self.every is None:
            return Demand(ANY_TIME)
        if self.phase is None:
            return Demand(Grid(self.every, anchor=str(self)))
        return Demand(Grid(self.every, self.phase))

    @property
    def lag(self) -> int:
        """How long before an evaluation its last step may lie."""
        return self.range.step - 1 if self.range else 0

    def __str__(self) -> str:
        if self.every is not None:
            parts = [f"every {format_duration(self.every)}"]
        else:
            parts = ["once" if self.rate == ONCE else f"{self.rate!r} a second"]
        if self.phase is not None:
            parts.append(f"phase {format_duration(self.phase)}")
        if self.range:
            span, step = map(format_duration, (self.range.span, self.range.step))
            parts.append(f"range {span} by {step}")
        if self.group:
            parts.append(f"group {quote(self.group)}")
        if self.activity != 1:
            parts.append(f"activity {self.activity:.12g}")
        if self.alone:
            parts.append(f"only {quote(self.alone)}")
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class Maintenance:
    """The context that fills the stores of one layout. It runs at each step, read or not."""

    grid: Grid
    rule: str = ""
    """What tells a recording rule's maintenance from the others, with which it shares nothing."""

    @property
    def runs_per_second(self) -> float:
        return SECOND / self.grid.step

    @property
    def demand(self) -> Demand:
        return Demand(self.grid)

    @property
    def lag(self) -> int:
        return 0

    def __str__(self) -> str:
        return f"maintenance every {self.grid}" + (f", of rule {self.rule}" if self.rule else "")


Context: TypeAlias = Schedule | Maintenance
