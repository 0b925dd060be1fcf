"""One selection's samples: settled ones in blocks, and the newest in one moving stretch."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from planner import operators as op
from planner.arrays import offsets_of
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.replies import Rows
from planner.backends.serve.visit import Visit
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr
from planner.ir.selection import NAME_LABEL, Selection
from planner.ir.time import DAY, MINUTE, SECOND, format_duration
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples
from planner.runtime.series_index import SeriesIndex

T = TypeVar("T")

_LEAST_BLOCK = 15 * MINUTE
"""To open a series costs as much as to fetch several samples, so narrow panes share a fetch."""
_REPLY_BYTES = 2 << 20
"""What a fetch aims at. Nothing else is served while a reply is parsed."""
_GROWTH = 8
_INDEXES = 6
_FRACTION = 2**20
"""It puts a second number behind the point of a count, with no rounding."""
_LABEL_BYTES = 250
"""A label's two strings, less their text, and its place in each label set made from the series."""


class Fetched(NamedTuple):
    samples: Samples
    at: int


@dataclass(slots=True)
class _Known:
    """Each series' labels, held once however many panes and blocks have it."""

    since: int
    selector: str
    labels: dict[tuple[tuple[str, str], ...], Labels] = field(default_factory=dict)
    indexes: list[SeriesIndex] = field(default_factory=list)
    size: int = 0
    span: int = 5 * MINUTE
    """How much of the stream makes a reply of a good size."""


@dataclass(frozen=True, slots=True)
class _Recent:
    """What the upstream had in (after, until]. Up to `settled`, that is all there will be."""

    samples: Samples
    after: int
    settled: int
    until: int
    fetched: int
    starts: Mapping[Hashable, int]
    """Where each reader last began."""


class Stream:
    def __init__(self, visit: Visit, selection: Selection, *, markers: bool = False) -> None:
        """With `markers`, `fetch` leaves in the staleness markers that the upstream shows."""
        self.visit, self.selection, self._markers = visit, selection, markers
        known = visit.cache.get(self.key("series"))
        if known is None or known.since <= visit.expired:
            known = _Known(visit.now, promql(Expr(op.Scan(selection))))
            visit.cache.put(self.key("series"), known)
        self._known: _Known = known

    def key(self, *parts: Hashable) -> Hashable:
        return self.visit.key(self.selection, *parts)

    def range_text(self, length: int) -> str:
        """A range that holds (t - length, t], whichever ends the upstream's windows have."""
        exact = length - bool(self.visit.dialect.closed)
        return f"{self._known.selector}[{format_duration(max(1, exact))}]"

    def indexed(self, labels: tuple[Labels, ...]) -> SeriesIndex:
        """The same object as last time, with all that has been worked out from it."""
        indexes = self._known.indexes
        index = next((index for index in indexes if index == labels), None)
        if index is None:
            indexes[:] = [index := SeriesIndex(labels), *indexes[: _INDEXES - 1]]
        return index

    def read(self, rows: Rows) -> Samples:
        """In order of labels. A function's result gets the metric's name back."""
        known, size = self._known, self._known.size
        named = [(self._labels(row["metric"]), row["values"]) for row in rows]
        named.sort(key=lambda series: series[0])
        if known.size > size:
            self.visit.cache.put(self.key("series"), known, known.size)
        flat = list(chain.from_iterable(chain.from_iterable(points for _, points in named)))
        times = np.rint(np.array(flat[::2], dtype=np.float64) * SECOND).astype(np.int64)
        values = np.fromiter(map(float, flat[1::2]), np.float64, len(times))
        offsets = offsets_of(np.array([len(points) for _, points in named], dtype=np.int64))
        labels = tuple([own for own, _ in named])
        if len(set(map(id, labels))) < len(labels):
            raise DeclinedError(Reason.INCOMPLETE)
        return Samples(labels, offsets, times, values, np.zeros(len(times), dtype=bool))

    async def in_pieces(
        self, after: int, until: int, unit: int, fetch: Callable[[int, int], Awaitable[T]]
    ) -> AsyncIterator[T]:
        """`fetch(after, until)` for consecutive stretches, each a multiple of `unit` but the last.
        They grow or shrink towards a reply of a good size."""
        span = self._known.span if unit == 1 else unit
        aim = min(_REPLY_BYTES, self.visit.upstream.largest_reply // 4)
        while after < until:
            end = min(until, after + max(unit, span - span % unit))
            try:
                piece = await fetch(after, end)
            except DeclinedError as error:
                if error.reason is not Reason.MEMORY or end - after <= max(unit, MINUTE):
                    raise
                span = (end - after) // _GROWTH
                continue
            assert self.visit.last is not None
            fitting = (end - after) * aim // len(self.visit.last.body)
            span = max(SECOND, min(fitting, _GROWTH * span, 7 * DAY))
            self._known.span = span if unit == 1 else self._known.span
            yield piece
            after = end

    async def fetch(self, after: int, until: int) -> Samples:
        parts: list[Samples] = []
        async for part, _ in self.stretches(after, until):
            parts.append(part)
            self.require_room(parts)
        return joined(parts)

    def stretches(self, after: int, until: int) -> AsyncIterator[tuple[Samples, int]]:
        """The samples in (after, until], piece by piece, each with the time that it reaches."""
        return self.in_pieces(after, until, 1, self._fetch)

    def require_room(self, parts: list[Samples]) -> None:
        if sum(part.nbytes for part in parts) > self.visit.upstream.largest_reply:
            raise DeclinedError(Reason.MEMORY)

    def held(self, after: int, until: int, width: int) -> Fetched | None:
        """Settled samples that cover (after, until], if they are at hand."""
        recent: _Recent | None = self._unexpired(self.visit.cache.get(self.key("recent")))
        if recent and recent.after <= after and until <= recent.settled:
            return Fetched(recent.samples, recent.fetched)
        block = max(width, _LEAST_BLOCK)
        end = until + -until % block
        return self._block(end, block) if after >= end - block else None

    async def samples(self, after: int, until: int, width: int, reader: Hashable) -> Samples:
        """At least the samples in (after, until], for a reader of panes of that width."""
        block = max(width, _LEAST_BLOCK)
        parts: list[Samples] = []
        for end in range(after - after % block + block, until + block, block):
            if end > self.visit.settled:
                start = max(after, end - block)
                recent = await self._recent(start, until, reader)
                return joined([*parts, recent.between(start, until)]) if parts else recent
            async with self.visit.cache.lock(key := self.key("block", block, end)):
                if (held := self._block(end, block)) is None:
                    held = Fetched(await self.fetch(end - block, end), self.visit.now)
                    self.visit.cache.put(key, held, size_of(held.samples))
            parts.append(held.samples)
        return joined(parts if len(parts) < 2 else [part.between(after, until) for part in parts])

    def _block(self, end: int, width: int) -> Fetched | None:
        held: Fetched | None = self.visit.cache.get(self.key("block", width, end))
        return held if held and held.at > self.visit.expired else None

    def _unexpired(self, recent: _Recent | None) -> _Recent | None:
        return recent if recent and recent.fetched > self.visit.expired else None

    async def _recent(self, after: int, until: int, reader: Hashable) -> Samples:
        """Samples that are not settled are used again only if the upstream has no others now."""
        visit, key = self.visit, self.key("recent")
        if (seen := visit.current.get(key)) and seen[0] <= after and until <= seen[1]:
            return seen[2]
        async with visit.cache.lock(key):
            old = self._unexpired(visit.cache.get(key))
            if old is None or not old.after <= after <= old.settled:
                starts = old.starts if old and after < old.after else {}
                recent = await self._extended(
                    _Recent(Samples.empty(), after, after, after, visit.now, starts), until
                )
            elif until <= old.settled or (until <= old.until and await self._is_whole(old, until)):
                recent = old
            else:
                recent = await self._extended(old, until)
            recent = replace(recent, starts={**recent.starts, reader: after})
            with suppress(DeclinedError):  # This answer has all that it needs.
                visit.cache.put(key, recent, size_of(recent.samples))
        visit.current[key] = recent.after, until, recent.samples
        return recent.samples

    async def _extended(self, old: _Recent, until: int) -> _Recent:
        # The time at which VictoriaMetrics evaluates moves on with its clock.
        until += self.visit.dialect.latency_offset
        fresh = await self.fetch(old.settled, until)
        after = min(old.settled, max(old.after, min(old.starts.values(), default=old.after)))
        samples = joined([old.samples.between(after, old.settled), fresh])
        settled = max(old.settled, min(until, self.visit.settled))
        return _Recent(samples, after, settled, until, old.fetched, old.starts)

    async def _is_whole(self, recent: _Recent, until: int) -> bool:
        """Samples only arrive, so as many as before are the same ones. But VictoriaMetrics may
        put a later sample in the place of another, so there their times are added up too."""
        length = max(2, until - recent.settled)
        window, times = self.range_text(length), recent.samples.times
        query = f"sum(count_over_time({window}))"
        expected = float(np.count_nonzero((times > until - length) & (times <= until)))
        if self.visit.dialect.victoria:
            ours = recent.samples.between(until - length, until)
            lags = f"round((lag({window}) and count_over_time({window})) * {SECOND})"
            query += f" + sum({lags}) / {_FRACTION}"
            expected += float((until - ours.times[ours.offsets[1:] - 1]).sum()) / _FRACTION
        rows = await self.visit.instant(query, until)
        return expected == (float(rows[0]["value"][1]) if rows else 0)

    async def _fetch(self, after: int, until: int) -> tuple[Samples, int]:
        wider = self.range_text(until - after + 2)
        samples = self.read(await self.visit.instant(wider, until))
        if self.visit.dialect.victoria and not self._markers:  # Any NaN of its is a marker.
            samples = replace(samples, stale=np.isnan(samples.values)).without_markers()
        return samples.between(after, until), until

    def _labels(self, metric: dict[str, str]) -> Labels:
        known = self._known
        if (labels := known.labels.get(pairs := tuple(metric.items()))) is None:
            labels = label_set({NAME_LABEL: self.selection.metric or "", **metric})
            labels = known.labels[pairs] = known.labels.setdefault(labels, labels)
            known.size += sum(len(name) + len(value) + _LABEL_BYTES for name, value in labels)
        return labels


def joined(parts: list[Samples]) -> Samples:
    filled = [part for part in parts if len(part.times)]
    return Samples.join(filled) if len(filled) > 1 else filled[0] if filled else Samples.empty()


def size_of(samples: Samples) -> int:
    return samples.nbytes + 8 * len(samples.labels)
