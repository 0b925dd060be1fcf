"""Durations, grids and windows. All time is in whole milliseconds."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from math import gcd

from planner.ir.wire import stored_as

EPOCH = datetime(1970, 1, 1)
"""In UTC, as every datetime with no zone is here."""
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
ALL_TIME = 1 << 48
"""The length of a window with no old end, which only SQL can write."""
NO_END = 8 * ALL_TIME
"""How long after now a window with no new end stops, which is later than any row. Such a
window's offset is always minus this."""


def until_now(length: int) -> int:
    """The length of a window or of a demand, less all that is to come if it has no new end.

    >>> until_now(HOUR), until_now(HOUR + NO_END)
    (3600000, 3600000)
    """
    return max(0, length - NO_END) if length > NO_END // 2 else length


@lru_cache(maxsize=1024, typed=True)
def format_duration(duration: int) -> str:
    """A duration as PromQL writes it.

    >>> format_duration(90_500), format_duration(-HOUR), format_duration(0)
    ('1m30s500ms', '-1h', '0s')
    """
    text, rest = "", abs(duration)
    for unit, length in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)):
        count, rest = divmod(rest, length)
        text += f"{count}{unit}" if count else ""
    return ("-" if duration < 0 else "") + (text or "0s")


@stored_as("Grid")
@dataclass(frozen=True, order=True, slots=True)
class Grid:
    """The times `offset + k * step`, counted from the epoch or from an undeclared phase.

    `anchor` names the context whose phase that is. Nothing is known of how two anchors relate.
    """

    step: int
    offset: int = 0
    anchor: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", self.offset % self.step)

    @property
    def is_on_epoch(self) -> bool:
        """Whether its times are known, so that unrelated contexts can meet on it."""
        return self.step > 1 and not self.anchor

    def contains(self, other: Grid) -> bool:
        """Whether every time of `other` is one of ours.

        >>> Grid(30).contains(Grid(60, 30)), Grid(30).contains(Grid(60, 10))
        (True, False)
        """
        return self.step == 1 or (
            self.anchor == other.anchor
            and other.step % self.step == 0
            and other.offset % self.step == self.offset
        )

    def join(self, other: Grid) -> Grid:
        """The coarsest grid that contains both."""
        if self.anchor != other.anchor:
            return ANY_TIME
        step = gcd(self.step, other.step, self.offset - other.offset)
        return Grid(step, self.offset, self.anchor) if step > 1 else ANY_TIME

    def __str__(self) -> str:
        offset = f" +{self.offset}ms" if self.offset else ""
        anchor = f" from the phase of [{self.anchor}]" if self.anchor else ""
        return f"{self.step}ms{offset}{anchor}"


ANY_TIME = Grid(1)


@stored_as("Bound")
class EvaluationEdge(StrEnum):
    """`@ start()` and `@ end()`: the first and last step of an evaluation."""

    START = "start()"
    END = "end()"


@stored_as("Window")
@dataclass(frozen=True, slots=True)
class Window:
    """At time t, the samples in (t - offset - length, t - offset]. `at` takes the place of t."""

    length: int
    offset: int = 0
    at: int | EvaluationEdge | None = None

    @property
    def trails(self) -> bool:
        """Whether the window follows t and is complete at t, so that its result may be kept."""
        return self.at is None and self.offset >= 0 and self.length < ALL_TIME

    @property
    def has_old_end(self) -> bool:
        return until_now(self.length) < ALL_TIME

    @property
    def has_new_end(self) -> bool:
        return self.length <= NO_END // 2

    def up_to_now(self) -> Window:
        """The window as it would be if no row were later than now."""
        return self if self.has_new_end else Window(until_now(self.length))

    @property
    def is_instant(self) -> bool:
        """Whether it holds one time alone, so that its two ends are one."""
        return self.length == 1

    def edges(self, times: Grid) -> Grid:
        """The coarsest grid that holds both ends of the window, at each of `times`."""
        step = times.step if self.is_instant else gcd(times.step, self.length)
        return Grid(step, times.offset - self.offset, times.anchor) if step > 1 else ANY_TIME

    @property
    def modifiers(self) -> str:
        offset = f" offset {format_duration(self.offset)}" if self.offset else ""
        at = f"{self.at / SECOND:.3f}" if isinstance(self.at, int) else self.at
        return offset + (f" @ {at}" if at else "")

    def __str__(self) -> str:
        if not self.has_new_end:
            if self.length <= NO_END:
                return f"[later]{Window(1, self.length - NO_END).modifiers}"
            return str(self.up_to_now()).replace("]", " and later]")
        length = "all" if self.length == ALL_TIME else format_duration(self.length)
        return f"[{length}]{self.modifiers}"


@stored_as("PanelWindow")
@dataclass(frozen=True, slots=True)
class PanelWindow(Window):
    """`[$variable]`, whose `length` is its value at the panel's saved time range.

    Only a plan for Prometheus has these, since only there does a query outlive that range.
    """

    variable: str = ""
    recorded: int = 0
    """The length that a rule records in its place."""

    def __str__(self) -> str:
        return f"[{format_duration(self.length)} as ${self.variable}]{self.modifiers}"


@dataclass(frozen=True, slots=True)
class Demand:
    """What one run must produce: the times of `grid` in (end - far, end - near].

    `end` is the evaluation's last step, or `at` beneath a subquery with `@`. The default is that
    one step. A stream of samples is demanded on `ANY_TIME`.
    """

    grid: Grid
    near: int = 0
    far: int = 1
    at: int | EvaluationEdge | None = None

    @property
    def span(self) -> int:
        return self.far - self.near

    @property
    def steps(self) -> int:
        """The most steps that a run can have."""
        return -(-self.span // self.grid.step)

    @property
    def is_of_later_rows(self) -> bool:
        """Whether it asks for no row whose time has come. The others wait to be ingested."""
        return self.span > NO_END // 2 and self.far <= 0

    def covers(self, other: Demand) -> bool:
        return (
            self.at == other.at
            and self.near <= other.near
            and self.far >= other.far
            and self.grid.contains(other.grid)
        )

    def through(self, window: Window) -> Demand:
        """The stretch of a stream that `window` reads over all of our steps.

        >>> Demand(Grid(60)).through(Window(300, offset=20)).far
        320
        """
        reach = window.offset + window.length
        if window.at is not None:
            return Demand(ANY_TIME, window.offset, reach, window.at)
        return Demand(ANY_TIME, self.near + window.offset, self.far - 1 + reach, self.at)

    def __str__(self) -> str:
        shift = Window(self.span, self.near, self.at).modifiers
        if self.span == 1:
            return f"1 step{shift}"
        if self.span > NO_END // 2:
            past = min(max(0, self.far), ALL_TIME)
            earlier = f"{format_duration(past)} of samples and all" if past else "all"
            return "all samples" if past == ALL_TIME else f"{earlier} later samples"
        if self.span >= ALL_TIME:
            return f"all samples{shift}"
        if self.grid == ANY_TIME:
            return f"{format_duration(self.span)} of samples{shift}"
        length = format_duration(self.span - (self.span % self.grid.step == 1))
        return f"{self.steps} steps of {format_duration(self.grid.step)} over {length}{shift}"
