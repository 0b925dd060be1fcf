"""The gap that a range query allows each series, which it judges from the first samples it reads.

The upstream surveys every stretch whose steps are used. A steady series is allowed much the same
gap in any range, and that matters only where it ends. Any other is watched: the times of its
samples are kept, so its gap is worked out for each range, just as the upstream does.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from planner import operators as op
from planner.arrays import Ints
from planner.backends.serve.replies import Rows
from planner.backends.serve.streams import Stream
from planner.backends.serve.victoria.gaps import INTERVALS, LEAD, gap_for, gap_of
from planner.backends.serve.visit import Visit
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Selection
from planner.ir.time import MINUTE, SECOND, Window
from planner.runtime.labels import Labels, label_set, value_of, without

_STEADY = 2 * MINUTE
"""The longest interval of a steady series, so that any query reads two samples while it lasts."""
SPAN_GAPS = ("increase", "delta")
"""They start from the last sample that the query has read, however old."""
_NEVER_WIDENED = (*SPAN_GAPS, "changes", "resets", "idelta", "predict_linear")
_CLASS = 1.1
"""A steady series' intervals are within this factor, so none is as long as the gap that it has."""
_MARK = "__interval__"
_ADDED = (NAME_LABEL, "rollup")
_LONGEST_NARROWING = 8000
"""Half of the longest query that it takes by default."""
_PLAIN = re.compile(r"[\w ./:-]+", re.ASCII)
_SERIES_BYTES = 1000


class Read(NamedTuple):
    """What may use a sample before its window. A selector's window has no length."""

    expr: Expr
    selection: Selection
    window: Window

    @property
    def name(self) -> str:
        return self.expr.operator.name if isinstance(self.expr.operator, op.Function) else ""

    def reach(self, step: int) -> int:
        """How far before its first step a query reads."""
        return self.window.offset + max(self.window.length, step) + LEAD


class _Watched(NamedTuple):
    times: Ints
    gap: int
    """The one that kept steps stand for, unless they are marked as unsure."""


@dataclass(frozen=True, slots=True)
class Intervals:
    """Of one read, over one run of steps."""

    classes: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """The shortest and the longest interval of the steady series that have jitter, by class."""
    watched: Mapping[Labels, _Watched] = field(default_factory=dict)
    longest: int = 0
    """Of any steady series."""
    births: tuple[int, ...] = ()
    """When each steady series began, of those that began within the run's first fetch."""
    settled: int = 0
    """Up to here, the times of the watched series are final."""
    has_steps: bool = False

    def restarted(self) -> "Intervals":
        """For a new run that starts no earlier. The samples need not be fetched again."""
        return Intervals(watched=self.watched, settled=self.settled)

    @property
    def size(self) -> int:
        watched = sum(series.times.nbytes + _SERIES_BYTES for series in self.watched.values())
        return watched + 40 * len(self.births)

    def deviations(self, read: Read, start: int, end: int, step: int) -> set[int]:
        """The steps at which a query of this range does not give what a kept step stands for."""
        found: set[int] = set()
        until = end - read.window.offset
        if any(until - self.longest < birth <= until for birth in self.births):
            found.add(end)  # It reads a series' first sample alone.
        for times, kept in self.watched.values():
            seen = _seen(times, read, start, end, step)
            gap = gap_of(seen, step)
            outreaches = gap > min(LEAD // 2, read.window.length or LEAD)
            if gap != kept or outreaches:
                ends = np.arange(start, end + 1, step) - read.window.offset
                used = _used(read, seen, gap, ends, step)
                differ = (used != _used(read, times, kept, ends, step)).any(axis=0)
                if outreaches and read.window.length:  # A `Silence` where none is looked for.
                    differ |= (used[-2] == 0) & (used[-1] == 1)
                found.update((ends[differ] + read.window.offset).tolist())
        return found

    def judged_by(self, read: Read, start: int, end: int, step: int) -> int:
        """How far a query from `start` must go to judge each series as this range does."""
        until = start
        for times, _ in self.watched.values():
            first = _seen(times, read, start, end, step)[: INTERVALS + 1]
            until = max(until, int(first[-1]) + read.window.offset) if len(first) else until
        return until


async def surveyed(
    visit: Visit, read: Read, known: Intervals, steps: range, oldest: int, further: int
) -> Intervals:
    """With what these steps read. The run starts at `oldest`. A subquery reads `further` back."""
    reach = read.reach(steps.step) + further + 1
    after, until = max(0, steps[0] - reach), steps[-1] - read.window.offset
    spans, unsteady, born = await _survey(visit, read.selection, after, until)
    classes = dict(known.classes)
    for shortest, longest in spans:
        if shortest < longest:
            least, most = classes.get(_class_of(shortest), (shortest, longest))
            classes[_class_of(shortest)] = min(least, shortest), max(most, longest)
    longest, births = max([known.longest, *(longest for _, longest in spans)]), known.births
    if known.has_steps:  # One that seems new may be back from a gap.
        unsteady |= born.keys()
    elif gap_for(steps.step) <= longest or 0 < read.window.length < gap_for(steps.step):
        births = tuple({time for labels, time in born.items() if labels not in unsteady})

    watched, last_kept = dict(known.watched), steps[0] - read.window.offset
    old = {without(labels, _ADDED) for labels in watched}
    final = min(max(known.settled, oldest - reach), until)
    fetched = await _times(visit, read, unsteady - old, max(0, oldest - reach), until)
    recent = await _times(visit, read, old, final, until)
    for labels in {*watched, *recent}:
        times = watched[labels].times if labels in watched else np.empty(0, dtype=np.int64)
        times = times[(times > oldest - reach) & (times <= final)]
        fetched[labels] = np.concatenate([times, recent.get(labels, times[:0])])
    for labels, times in fetched.items():
        kept = int(times.searchsorted(last_kept, "right")) if known.has_steps else 0
        gap = gap_of(times[: max(2, kept)] if kept else times, steps.step)
        watched[labels] = _Watched(
            times, watched[labels].gap if kept and labels in watched else gap
        )
    return Intervals(classes, watched, longest, births, min(until, visit.settled), True)


async def _survey(
    visit: Visit, selection: Selection, after: int, until: int
) -> tuple[list[tuple[int, int]], set[Labels], dict[Labels, int]]:
    """The extreme intervals of steady series, the series that are not steady, and the first sample
    of each that begins within the stretch."""
    window = promql(Expr(op.Range(Window(max(1, until - after))), (Expr(op.Scan(selection)),)))
    extremes = f'label_match(rollup_scrape_interval({window}), "rollup", "min|max")'
    extremes = f"round({extremes} * {SECOND})"
    new = f"tfirst_over_time({window}) > {(after + _STEADY) / SECOND}"
    rows = await visit.instant(f'union(count_values("{_MARK}", {extremes}), {new})', until)
    born = {
        _labels(row): round(float(row["value"][1]) * SECOND)
        for row in rows
        if _MARK not in row["metric"]
    }
    unsteady: set[Labels] = set()
    everyone = [round(float(row["metric"][_MARK])) for row in rows if _MARK in row["metric"]]
    groups: Iterable[list[int]] = [everyone] if everyone else []
    if born or (everyone and not _is_steady(everyone)):  # Or one span does for them all.
        by_series = _by_series(await visit.instant(extremes, until))
        unsteady |= {labels for labels, own in by_series.items() if not _is_steady(own)}
        unsteady |= born.keys() - by_series.keys()
        groups = filter(_is_steady, by_series.values())
    return [(min(own), max(own)) for own in groups], unsteady, born


def _by_series(rows: Rows) -> dict[Labels, list[int]]:
    extremes: dict[Labels, list[int]] = defaultdict(list)
    for row in rows:
        extremes[_labels(row)].append(round(float(row["value"][1])))
    return extremes


def _labels(row: Mapping[str, Mapping[str, str]]) -> Labels:
    return without(label_set(row["metric"]), _ADDED)


def _is_steady(intervals: list[int]) -> bool:
    shortest, longest = min(intervals), max(intervals)
    return shortest > 0 and longest <= _STEADY and _class_of(shortest) == _class_of(longest)


def _class_of(interval: int) -> int:
    """Classes are fixed, so that a series cannot drift from one stretch to the next.

    >>> all(_class_of(s * 990) == _class_of(s * 1010) for s in (1, 5, 10, 15, 20, 30, 60))
    True
    """
    return math.floor(math.log(interval, _CLASS) + 0.24)


async def _times(
    visit: Visit, read: Read, series: Collection[Labels], after: int, until: int
) -> dict[Labels, Ints]:
    """Of these series' samples. Only to a selector is a staleness marker one."""
    if not series or after >= until:
        return {}
    stream = Stream(visit, _narrowed(read.selection, series), markers=not read.window.length)
    samples = await stream.fetch(after, until)
    return {
        labels: samples.times[samples.offsets[row] : samples.offsets[row + 1]].copy()
        for row, labels in enumerate(samples.labels)
        if without(labels, _ADDED) in series
    }


def _narrowed(selection: Selection, series: Collection[Labels]) -> Selection:
    """It holds these series, and as few others as plain matchers can leave out."""
    tests, room = [], _LONGEST_NARROWING
    for name in sorted({name for labels in series for name, _ in labels}):
        values = sorted({value_of(labels, name) for labels in series})
        pattern = "|".join(values)  # A dot matches itself too.
        if len(name) + len(pattern) < room and all(map(_PLAIN.fullmatch, (name, *values))):
            tests.append(Matcher(name, MatchOp.REGEX, pattern))
            room -= len(name) + len(pattern)
    return replace(selection, matchers=(*selection.matchers, *tests))


def _seen(times: Ints, read: Read, start: int, end: int, step: int) -> Ints:
    lo, hi = times.searchsorted([start - read.reach(step), end - read.window.offset + 1])
    return times[lo:hi]


def _used(read: Read, times: Ints, gap: int, ends: Ints, step: int) -> Ints:
    """A column for each step, which says what samples its value is made of. For a function, that is
    how many are in its window and whether the one before counts, as written and then as widened."""
    padded = np.concatenate([[-(2**62)], times])
    last = times.searchsorted(ends, "right")
    if not read.window.length:
        return np.array([padded[last] > ends - max(step, gap)], dtype=np.int64)
    rows = []
    widened = read.window.length if read.name in _NEVER_WIDENED else max(read.window.length, gap)
    for length in (read.window.length, widened):
        first = times.searchsorted(ends - length, "right")
        leads = padded[first] > ends - length - gap
        rows += [last - first, leads & (first == last) if read.name in SPAN_GAPS else leads]
    return np.array(rows, dtype=np.int64)
