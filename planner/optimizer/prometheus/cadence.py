"""How often a rule must run, and how wide its windows must be, for a query to lose nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.ir.expr import Expr, walk
from planner.ir.facts import Facts
from planner.ir.time import SECOND, PanelWindow
from planner.ir.workload import Query, Role
from planner.optimizer.prometheus.clocks import reads_clock

_ROUND = tuple(seconds * SECOND for seconds in (120, 60, 30, 20, 15, 10, 5, 2, 1))


class SampleIntervals(NamedTuple):
    shortest: int
    longest: int


class Sampled(NamedTuple):
    """A window as a rule would record it, and the longest interval between its samples."""

    length: int
    sample_interval: int
    widens: bool


def sample_intervals(root: Expr, facts: Facts) -> SampleIntervals:
    sources = [source for read in selections_in(root) for source in facts.sources(read)]
    intervals = [gap for source in sources or [facts.default] for gap in source.sample_intervals]
    return SampleIntervals(min(intervals), max(intervals))


def sparse_window(root: Expr, facts: Facts) -> Sampled | None:
    """A window that need not hold two samples, so that a rule on it could record nothing."""
    return next((w for w in _windows(root, facts) if w.length < 2 * w.sample_interval), None)


def longest_interval(query: Query, facts: Facts) -> int:
    """How seldom a rule may run that stands in for a part of the query."""
    schedule, zoom = query.schedule, query.usage.zoom
    if query.usage.role in (Role.ALERT, Role.RECORDING_RULE):
        assert schedule.every is not None
        return schedule.every
    if schedule.range:
        step = schedule.range.step
    else:
        # A single value is seen anew at each refresh. At unknown times, any sample may be seen.
        step = min(filter(None, (schedule.every, zoom.step if zoom else None)), default=0)
    fastest = sample_intervals(query.expr, facts).shortest
    longest = step if step and reads_clock(query.expr) else max(step, fastest)
    for window in _windows(query.expr, facts):
        # Each two neighbouring samples must be together in some window, or their rise is lost.
        if window.widens and (overlapping := window.length - window.sample_interval) < longest:
            longest = next((r for r in _ROUND if r <= overlapping), max(1, overlapping))
    return longest


def _windows(root: Expr, facts: Facts) -> Iterator[Sampled]:
    for expr in walk(root):
        match expr:
            case Expr(op.Range(window), (Expr(op.Scan()) as scan,)):
                slowest = sample_intervals(scan, facts).longest
                if isinstance(window, PanelWindow):
                    yield Sampled(window.recorded, slowest, widens=True)
                else:
                    yield Sampled(window.length, slowest, widens=False)
            case _:
                pass
