"""A long window's state: kept panes for its inside, and samples for its two ends.

The upstream computes the panes of sums, counts and extremes. PromQL cannot say a pane's first
sample, so the others are built from samples, which are fetched once. When those expire, the
upstream counts and adds up each pane again, and only one that has changed is fetched.
"""

from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import ref

import numpy as np

from planner.arrays import Ints
from planner.backends.serve.cache import ENTRY_BYTES
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.streams import Stream, joined
from planner.functions.accumulators import AVG, COUNT, MAX, MIN, SUM, Accumulator
from planner.runtime import accumulators
from planner.runtime.frame import Frame
from planner.runtime.kernels.summarize import between
from planner.runtime.labels import Labels
from planner.runtime.samples import Samples
from planner.runtime.values import States

_BY_UPSTREAM = (SUM, COUNT, AVG, MIN, MAX)


class _Pane(NamedTuple):
    states: States
    totals: States | None
    """The sum and count of the samples that it was built from, if it was."""
    fetched: int

    @property
    def size(self) -> int:
        held = (states for states in (self.states, self.totals) if states)
        return sum(ENTRY_BYTES + states.nbytes + 8 * len(states.labels) for states in held)


class _Inside(NamedTuple):
    edges: tuple[int, int]
    states: States | None
    fetched: int


class _End(NamedTuple):
    edges: tuple[int, int]
    samples: "ref[Ints]"
    """The times of the samples that it was built from. Any change to those makes a new array."""
    states: States


@dataclass(slots=True)
class _Held:
    panes: dict[int, _Pane] = field(default_factory=dict)
    """By their ends."""
    size: int = 0


def folded(accumulator: Accumulator, samples: Samples, after: int, until: int) -> States:
    return _folded(accumulator, samples, np.array([after]), np.array([until]))


def merged(parts: Sequence[States | None], time: int) -> States | None:
    """Consecutive stretches as one. None has no series."""
    some = [part for part in parts if part and part.labels]
    return States.join(some).merged(np.array([time])) if some else None


class Chain:
    """One stream's panes, of one state and width."""

    def __init__(self, stream: Stream, accumulator: Accumulator, width: int) -> None:
        self.stream, self.accumulator, self.width = stream, accumulator, width
        self._visit, self._key = stream.visit, stream.key("panes", accumulator.name, width)

    async def window(self, after: int, until: int, offset: int) -> States | None:
        """The state of (after, until], for a window that ends `offset` before its evaluation."""
        width, newest = self.width, min(until, self._visit.settled)
        first, last = after + -after % width, newest - newest % width
        if newest <= after:
            raise DeclinedError(Reason.NO_SAVING)
        # The newest samples come first, since a pane that has just settled is among them.
        parts = [await self._new_end(max(after, last), until, offset)]
        if first < last:
            parts.insert(0, await self._inside(first, last, (until - after, offset)))
        if after < first <= last:
            old = await self.stream.samples(after, first, width, (width, offset, until - after))
            parts.insert(0, folded(self.accumulator, old, after, first))
        states = merged(parts, until + offset)
        return states and replace(states, labels=self.stream.indexed(states.labels))

    async def _new_end(self, after: int, until: int, offset: int) -> States | None:
        """The rules of a group come at one time, and all their windows end in the same samples."""
        visit, key = self._visit, (self._key, "new end", offset)
        samples = await self.stream.samples(after, until, self.width, (self.width, offset))
        last: _End | None = visit.cache.get(key)
        if not (last and last.edges == (after, until) and last.samples() is samples.times):
            states = folded(self.accumulator, samples, after, until)
            last = _End((after, until), ref(samples.times), states)
            visit.cache.put(key, last, states.nbytes)
        return last.states

    async def _inside(self, first: int, last: int, reader: Hashable) -> States | None:
        visit, key = self._visit, (self._key, reader)
        inside: _Inside | None = visit.cache.get(key)
        held: _Held = visit.cache.get(self._key) or _Held()
        if inside and inside.edges == (first, last) and inside.fetched > visit.expired:
            return inside.states
        ends = range(first + self.width, last + 1, self.width)
        async with visit.cache.lock(self._key):
            held = visit.cache.get(self._key) or held
            self._forget_unread(held, ends)
            for run in self._runs([end for end in ends if self._has_expired(held.panes.get(end))]):
                await self._audit(held, run)
            for run in self._runs([end for end in ends if end not in held.panes]):
                await self._fill(held, run)
            panes = [held.panes[end] for end in ends]
        states = merged([pane.states for pane in panes], last)
        inside = _Inside((first, last), states, min(pane.fetched for pane in panes))
        visit.cache.put(key, inside, states.nbytes + 8 * len(states.labels) if states else 0)
        return states

    def _has_expired(self, pane: _Pane | None) -> bool:
        return pane is not None and pane.fetched <= self._visit.expired

    def _forget_unread(self, held: _Held, ends: range) -> None:
        """One that nobody has renewed for a whole further expiry has left every window."""
        long_ago = 2 * self._visit.expired - self._visit.now
        for end, pane in list(held.panes.items()):
            if pane.fetched <= long_ago and end not in ends:
                self._replace(held, end, None)

    def _runs(self, ends: Sequence[int]) -> Iterator[tuple[int, int]]:
        """The stretches (after, until] that panes with these ends make up."""
        known = set(ends)
        firsts = (end for end in ends if end - self.width not in known)
        lasts = (end for end in ends if end + self.width not in known)
        return ((first - self.width, last) for first, last in zip(firsts, lasts, strict=True))

    def _replace(self, held: _Held, end: int, pane: _Pane | None) -> None:
        if old := held.panes.pop(end, None):
            held.size -= old.size
        if pane:
            held.panes[end] = pane
            held.size += pane.size
        self._visit.cache.put(self._key, held, held.size)

    async def _audit(self, held: _Held, run: tuple[int, int]) -> None:
        if self.accumulator in _BY_UPSTREAM:
            for end in range(run[0] + self.width, run[1] + 1, self.width):
                self._replace(held, end, None)
            return
        async for end, totals in self._computed(AVG, *run):
            pane = held.panes[end]
            assert pane.totals is not None
            labels = _same_totals(pane.totals, totals)
            self._visit.counters.revisions += labels is None
            renewed = None
            if labels is not None:
                states, kept = (replace(own, labels=labels) for own in (pane.states, pane.totals))
                renewed = _Pane(states, kept, self._visit.now)
            self._replace(held, end, renewed)

    async def _fill(self, held: _Held, run: tuple[int, int]) -> None:
        (after, until), width, now = run, self.width, self._visit.now
        if at_hand := self.stream.held(after, until, width):
            self._build(held, at_hand.samples, after, until, at_hand.at)
            return
        if self.accumulator in _BY_UPSTREAM:
            async for end, states in self._computed(self.accumulator, after, until):
                self._replace(held, end, _Pane(states, None, now))
            return
        pending: list[Samples] = []
        async for samples, reached in self.stream.stretches(after, until):
            pending.append(samples)
            self.stream.require_room(pending)
            if (edge := reached - reached % width) > after:
                whole = joined(pending)
                self._build(held, whole, after, edge, now)
                pending, after = [whole.between(edge, reached)], edge

    def _build(self, held: _Held, samples: Samples, after: int, until: int, at: int) -> None:
        ends = np.arange(after + self.width, until + 1, self.width)
        states = _folded(self.accumulator, samples, ends - self.width, ends)
        totals = None
        if self.accumulator not in _BY_UPSTREAM:
            totals = _folded(AVG, samples, ends - self.width, ends)
        for end in ends.tolist():
            pane = _Pane(states.between(end - 1, end), totals and totals.between(end - 1, end), at)
            self._replace(held, end, pane)

    async def _computed(
        self, accumulator: Accumulator, after: int, until: int
    ) -> AsyncIterator[tuple[int, States]]:
        async def fetch(start: int, end: int) -> States:
            ends = np.arange(start + self.width, end + 1, self.width)
            if accumulator is not AVG:
                return await self._field(accumulator, ends)
            sums, counts = await self._field(SUM, ends), await self._field(COUNT, ends)
            if sums.labels != counts.labels or not np.array_equal(sums.present, counts.present):
                raise DeclinedError(Reason.INCOMPLETE)
            rounded, lost = sums.state.columns.values()
            state = accumulators.Average(
                rounded, lost.astype(float), *counts.state.columns.values()
            )
            return replace(sums, state=state)

        async for states in self.stream.in_pieces(after, until, self.width, fetch):
            for end in states.times.tolist():
                yield end, states.between(end - 1, end)

    async def _field(self, accumulator: Accumulator, ends: Ints) -> States:
        """Each point of `sum_over_time` or its like is the state of one sample with that value."""
        query = f"{accumulator.name}_over_time({self.stream.range_text(self.width)})"
        points = self.stream.read(
            await self._visit.range(query, int(ends[0]), int(ends[-1]), self.width)
        )
        if (points.times % self.width).any():
            raise DeclinedError(Reason.INCOMPLETE)
        states = _folded(accumulator, points, ends - self.width, ends)
        if accumulator is COUNT:
            return replace(states, state=accumulators.Count(points.values.astype(np.int64)))
        return states


def _folded(accumulator: Accumulator, samples: Samples, starts: Ints, ends: Ints) -> States:
    with np.errstate(all="ignore"):
        return between(accumulator, samples, starts, ends, Frame(ends, 0, 0), None)


def _same_totals(kept: States, now: States) -> tuple[Labels, ...] | None:
    """If they are the same, `kept`'s labels as the objects that `now` has, to let the old go."""
    rows = {labels: row for row, labels in enumerate(now.labels)}
    if len(rows) != len(kept.labels) or any(labels not in rows for labels in kept.labels):
        return None
    order = np.array([rows[labels] for labels in kept.labels], dtype=np.int64)
    ours, theirs = kept.state, now.state.take(order)
    assert isinstance(ours, accumulators.Average)
    assert isinstance(theirs, accumulators.Average)
    same = np.array_equal(ours.count, theirs.count) and np.allclose(
        ours.value, theirs.value, rtol=1e-13, atol=0, equal_nan=True
    )
    return tuple([now.labels[row] for row in order.tolist()]) if same else None
