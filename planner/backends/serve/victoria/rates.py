"""`rate` and the other functions that start from the sample before the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.arrays import Bools, Floats, Ints, count_in
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.panes import Chain, folded
from planner.backends.serve.times import read_step
from planner.backends.serve.victoria.gaps import INTERVALS, LEAD, QUANTILE, allowed_gap
from planner.functions.accumulators import Accumulator
from planner.ir.contract import Carries
from planner.ir.time import HOUR, MINUTE, SECOND, Window
from planner.runtime.accumulators import Exact
from planner.runtime.labels import Labels
from planner.runtime.segments import Segments
from planner.runtime.series_index import subset
from planner.runtime.values import Vector

FUNCTIONS = frozenset({"rate", "increase", "delta", "changes", "resets"})
_DEFAULT_STEP = 5 * MINUTE


@dataclass(frozen=True, eq=False)
class Counter(Exact):
    """`lost` adds up what its resets take away. With one sample, `second` is the first again."""

    count: Ints
    first_time: Ints
    first: Floats
    second: Floats
    last_time: Ints
    last: Floats
    lost: Floats
    changes: Ints
    resets: Ints

    @classmethod
    def singles(cls, samples: Segments) -> Self:
        times, values = samples.times, samples.values
        ones = np.ones(len(times), dtype=np.int64)
        return cls(
            ones, times, values, values, times, values, np.zeros(len(times)), 0 * ones, 0 * ones
        )

    def merge(self, lo: Ints, hi: Ints) -> Self:
        """The ranges are in order, and do not overlap."""
        before, after = self.last[:-1], self.first[1:]
        on_edges = np.concatenate([[0.0], _lost(before, after)])
        on_edges[lo] = 0
        lost = self.lost + on_edges[: len(self.lost)]
        (places,) = lost.nonzero()
        owners = hi.searchsorted(places, "right")
        inside = places >= np.append(lo, len(lost))[owners]
        following = self.first[np.minimum(lo + 1, hi - 1)]
        return type(self)(
            count_in(self.count, lo, hi),
            self.first_time[lo],
            self.first[lo],
            np.where(self.count[lo] > 1, self.second[lo], following),
            self.last_time[hi - 1],
            self.last[hi - 1],
            np.bincount(owners[inside], lost[places[inside]], len(lo)).astype(np.float64),
            count_in(self.changes, lo, hi) + count_in(before != after, lo, hi - 1),
            count_in(self.resets, lo, hi) + count_in(after < before, lo, hi - 1),
        )


COUNTER = Accumulator("victoria_counter", 9, Carries.NOTHING, Counter.build)


def _lost(before: Floats, after: Floats) -> Floats:
    """A fall of under an eighth is taken for a level stretch, and not for a restart from zero."""
    fall = before - after
    return np.where(fall > 0, np.where(fall * 8 < before, fall, before), 0.0)


async def change(name: str, chain: Chain, window: Window, time: int) -> Vector:
    """One of `FUNCTIONS`, with the metric's name still on it."""
    visit, until = chain.stream.visit, time - window.offset
    after, times = until - window.length, np.array([time])
    step = read_step(visit.request.own["step"]) if "step" in visit.request.own else _DEFAULT_STEP
    if allowed_gap(np.array([step]))[0] > window.length:
        raise DeclinedError(Reason.UNMATCHED)  # It would widen the window.
    if (within := await chain.window(after, until, window.offset)) is None:
        return Vector(times, (), np.empty((0, 1)), np.empty((0, 1), dtype=bool))
    oldest, reader = after - LEAD - 1, (chain.width, window, "lead")
    early = folded(
        COUNTER, await chain.stream.samples(oldest, after, chain.width, reader), oldest, after
    )
    own, lead = within.state, early.state
    assert isinstance(own, Counter)
    assert isinstance(lead, Counter)
    row_of = {labels: row for row, labels in enumerate(early.labels)}
    rows = np.array([row_of.get(labels, -1) for labels in within.labels])
    led, resets = rows >= 0, name != "delta"
    lead = lead.take(rows) if early.labels else own
    rise = own.last - own.first + own.lost * resets
    from_lead = own.last - lead.last + (own.lost + _lost(lead.last, own.first)) * resets

    if name in ("increase", "delta"):
        # A new series counts from zero, unless its first value is far more than its next rise.
        next_rise = own.second - own.first + _lost(own.first, own.second) * resets
        from_zero = np.abs(own.first) < 10 * (np.abs(next_rise) + 1)
        values = np.where(led, from_lead, np.where(from_zero, rise + own.first, rise))
        return Vector(times, within.labels, values[:, None], within.present)

    # A series with few samples may have an interval so long that the window is widened.
    count = own.count + lead.count * led
    span = own.last_time - np.where(led, lead.first_time, own.first_time)
    if name == "rate" and (allowed_gap(span[count < 6]) > window.length).any():
        raise DeclinedError(Reason.UNMATCHED)
    recent = led.copy()
    if led.any():
        labels, ages = subset(within.labels, led), (after - lead.last_time)[led]
        recent[led] = await _is_recent(chain, labels, ages, count[led], oldest, until)
    if name != "rate":
        changes = own.changes + (~recent | (own.first != lead.last))  # A new series is one.
        counted = changes if name == "changes" else own.resets + (recent & (own.first < lead.last))
        return Vector(times, within.labels, counted[:, None].astype(np.float64), within.present)
    seconds = (own.last_time - np.where(recent, lead.last_time, own.first_time)) / SECOND
    values = np.where(recent, from_lead, rise) / seconds
    return Vector(times, within.labels, values[:, None], (recent | (own.count > 1))[:, None])


async def _is_recent(
    chain: Chain, labels: Sequence[Labels], ages: Ints, counts: Ints, oldest: int, until: int
) -> Bools:
    """Whether each series' sample of that age is within the gap that its own interval allows."""
    used = np.minimum(counts - 1, INTERVALS)
    for reach in (0, 25 * MINUTE, 2 * HOUR):
        end = min(until, oldest + LEAD + 1 + reach)
        samples = await chain.stream.samples(oldest, end, chain.width, (until - oldest, reach))
        samples = samples.between(oldest, end)
        row_of = {own: row for row, own in enumerate(samples.labels)}
        rows = np.array([row_of[own] for own in labels])
        columns = np.arange(INTERVALS + 1)
        places = np.minimum(samples.offsets[rows, None] + columns, len(samples.times) - 1)
        known = np.minimum(samples.counts[rows] - 1, used)
        # Intervals that are not yet known count as zero, which gives the least that it can be.
        intervals = np.where(columns[1:] <= known[:, None], np.diff(samples.times[places]), 0)
        ordered = np.sort(np.where(columns[1:] <= used[:, None], intervals, 2**62), axis=1)
        rank = QUANTILE * (used - 1)
        below = np.floor(rank).astype(np.int64)
        lower, upper = (
            ordered[np.arange(len(rows)), column].astype(np.float64)
            for column in (below, np.minimum(below + 1, (used - 1)))
        )
        weight = rank - below
        interval = (lower * (1 - weight) + upper * weight).astype(np.int64)
        exact = known == used
        surely = ages < interval + interval // 8
        if (exact | surely).all():
            recent: Bools = np.where(exact, ages < allowed_gap(interval), True)
            return recent
    raise DeclinedError(Reason.UNMATCHED)
