"""A range query, from the steps that are kept and those that the upstream computes now.

The upstream computes every step, from the client's own text, so its look-back, window edges and
functions all hold. Points are kept as the JSON that they came in, since writing numbers would take
longer than all the rest.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import orjson

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.replies import Rows, body_of, difference
from planner.backends.serve.requests import RANGE
from planner.backends.serve.times import read_step, read_time
from planner.backends.serve.victoria.gaps import LEAD
from planner.backends.serve.victoria.operators import keeps_order
from planner.backends.serve.victoria.ranges import ALIGNS_FROM, Doubts, Guard, splits
from planner.backends.serve.visit import Visit
from planner.ir.expr import Expr, walk
from planner.ir.selection import NAME_LABEL
from planner.ir.time import SECOND

Series: TypeAlias = Mapping[bytes, bytes]
"""From a series' labels as JSON to its points, each of which is followed by a comma."""

MAX_STEPS = 11_000
"""Beyond this, it is for the upstream to refuse or not."""
_MAX_RUNS = 4
_SERIES_BYTES = 200


class WholeReplyError(DeclinedError):
    """Nothing kept was of use. The visit's last reply is to the request as it came."""


@dataclass(frozen=True, slots=True)
class _Run:
    """Every step from `first` to `last`."""

    first: int
    last: int
    series: Series
    fetched: int
    """When its oldest part was."""
    doubts: Doubts

    @property
    def size(self) -> int:
        texts = sum(map(len, self.series)) + sum(map(len, self.series.values()))
        return texts + len(self.series) * _SERIES_BYTES + self.doubts.size


async def answer_range(visit: Visit, expr: Expr) -> bytes:
    if not _splits(expr, visit):
        raise DeclinedError(Reason.UNMATCHED)
    query = _RangeQuery(visit, expr)
    if query.start > visit.settled:
        raise DeclinedError(Reason.NO_SAVING)
    if not (run := query.best_run()):
        async with visit.cache.lock(query.key):
            run = query.best_run() or await query.fetch_whole()
    series = await query.around_kept(run)
    return body_of(
        "matrix",
        (b'{"metric":%s,"values":[%s]}' % (key, points[:-1]) for key, points in series.items()),
    )


def _splits(expr: Expr, visit: Visit) -> bool:
    """Whether a step is the same in any range that holds it."""
    if visit.dialect.victoria:
        return expr.settled and splits(expr)
    # Two metrics that lose their names in a function clash, even if they are never alive together.
    return expr.settled and all(
        selection.metric
        for node in walk(expr)
        if isinstance(node.operator, op.Range)
        for selection in selections_in(node)
    )


class _RangeQuery:
    def __init__(self, visit: Visit, expr: Expr) -> None:
        own, dialect = visit.request.own, visit.dialect
        self.visit, self.expr = visit, expr
        self.step = step = read_step(own.get("step", ""))
        start, end = (
            read_time(own.get(name, ""), truncates=dialect.victoria) for name in ("start", "end")
        )
        if not 0 <= end - start < MAX_STEPS * step:
            raise DeclinedError(Reason.PARAMETERS)
        count = (end - start) // step + 1
        if dialect.aligns and not visit.request.nocache and count >= ALIGNS_FROM:
            start -= start % step
        self.start, self.end = start, start + (count - 1) * step
        self.key: Hashable = visit.key("steps", expr, step, start % step)
        self.guard = Guard(visit, expr, step)

    def best_run(self) -> _Run | None:
        def overlap(run: _Run) -> int:
            return min(run.last, self.end) - max(run.first, self.start)

        # Earlier steps could change what the guard has found of later ones.
        earliest = self.start if self.guard.is_needed else self.end
        runs = (run for run in self._runs() if overlap(run) >= 0 and run.first <= earliest)
        return max(runs, key=overlap, default=None)

    async def fetch_whole(self, old: _Run | None = None) -> NoReturn:
        """The upstream's reply is then the answer. The data beneath `old` has not changed."""
        visit, start, end = self.visit, self.start, self.end
        known, fetched = Doubts(), visit.now
        if old and any(intervals.watched for intervals in old.doubts.intervals.values()):
            known, fetched = old.doubts.restarted(), old.fetched
        doubts = await self.guard.extended(known, start, end, True, start)
        assert doubts is not None
        before = visit.last
        try:
            series = self._series(await visit.fetch(RANGE, visit.request.own), start, end)
            self._keep(_Run(start, end, series, fetched, doubts))
            visit.accepted()
        except DeclinedError as error:
            raise (error if visit.last is before else WholeReplyError(error.reason)) from None
        raise WholeReplyError(Reason.COLD)

    async def around_kept(self, run: _Run) -> Series:
        """Each fetch takes one kept step again, which shows if the data has changed beneath it."""
        start, end, step = self.start, self.end, self.step
        first, last = max(start, run.first), min(end, run.last)
        grows = start < run.first or min(end, self.visit.settled) >= run.last + step
        doubts: Doubts | None = run.doubts
        if end > last:
            doubts = await self.guard.extended(run.doubts, last, end, grows, run.first)
        if doubts is None:
            self.visit.cache.drop(self.key)
            await self.fetch_whole(run)
        unsure = doubts.unsure | doubts.deviations(start, end, step)
        first = max([first, *(time + step for time in unsure if start <= time <= end)])
        returns = [(s.time, s.back) for s in doubts.silences if s.back and start <= s.time <= end]
        if first > last or any(back > end for _, back in returns):
            await self.fetch_whole(run)

        head = tail = None
        if start < first:
            # VictoriaMetrics must see enough to judge each series as it would in the whole range.
            ahead = max([first + LEAD + step, *(back for time, back in returns if time <= first)])
            ahead = max(ahead, doubts.judged_by(start, end, step))
            until = min(end, ahead + (start - ahead) % step) if self.guard.is_needed else first
            head = await self._fetch(start, until)
        if end > last:
            tail = await self._fetch(last, end)
        for part, seam in ((head, first), (tail, last)):
            if part is not None and not _agree(run.series, part, seam, self.expr):
                self.visit.counters.revisions += 1
                self.visit.cache.drop(self.key)
                await self.fetch_whole()
        if head is None and tail is None:
            await self.visit.confirm()

        before = _between(head or {}, start, first - step)
        after = _between(tail or {}, last + step, end)
        if grows:
            parts = [_between(before, start, run.first - step), run.series, after]
            longer = self._joined(parts, run.series)
            self._keep(_Run(min(start, run.first), max(end, run.last), longer, run.fetched, doubts))
        series = self._joined([before, _between(run.series, first, last), after], run.series)
        if tail and self.visit.dialect.victoria and keeps_order(self.expr):
            return {key: series[key] for key in (*tail, *series) if key in series}
        return series

    def _runs(self) -> list[_Run]:
        runs: Sequence[_Run] = self.visit.cache.get(self.key) or ()
        return [run for run in runs if run.fetched > self.visit.expired]

    def _keep(self, run: _Run) -> None:
        last = min(run.last, self.visit.settled - (self.visit.settled - run.first) % self.step)
        series = _between(run.series, run.first, last) if last < run.last else run.series
        others = [other for other in self._runs() if other.first < run.first or other.last > last]
        others.sort(key=lambda other: other.first - other.last)
        runs = [_Run(run.first, last, series, run.fetched, run.doubts), *others][:_MAX_RUNS]
        self.visit.cache.put(self.key, runs, sum(kept.size for kept in runs))

    async def _fetch(self, start: int, end: int) -> Series:
        own = self.visit.request.own
        return self._series(
            await self.visit.range(own["query"], start, end, own["step"]), start, end
        )

    def _series(self, rows: Rows, start: int, end: int) -> Series:
        for row in rows:
            first, last = (round(row["values"][edge][0] * SECOND) for edge in (0, -1))
            if first < start or last > end or (first - start) % self.step:
                raise DeclinedError(Reason.INCOMPLETE)  # Something in between has moved the steps.
        series = {_json(row["metric"]) + b"}": _json(row["values"])[1:] + b"," for row in rows}
        if len(series) < len(rows):
            raise DeclinedError(Reason.INCOMPLETE)
        return series

    def _joined(self, parts: Sequence[Series], known: Series) -> Series:
        """In the upstream's order, which the `known` series have already."""
        filled = [part for part in parts if part]
        new = {key for part in filled for key in part.keys() - known.keys()}
        keys = sorted([*known, *new], key=self._rank) if new else known
        joined = ((key, b"".join([part.get(key, b"") for part in filled])) for key in keys)
        return {key: points for key, points in joined if points}

    def _rank(self, key: bytes) -> tuple[str, list[tuple[str, str]]]:
        labels = orjson.loads(key)
        name = labels.pop(NAME_LABEL, "") if self.visit.dialect.victoria else ""
        return name, list(labels.items())


def _json(value: object) -> bytes:
    """Without its closing bracket. A copy is made in any case, since orjson's own buffer may be
    many times the size of its text."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)[:-1]


def _agree(kept: Series, fresh: Series, time: int, expr: Expr) -> bool:
    ours, theirs = _between(kept, time, time), _between(fresh, time, time)

    def rows(series: Series) -> Rows:
        pairs = series.items()
        return [{"metric": orjson.loads(k), "value": orjson.loads(p[:-1])} for k, p in pairs]

    return ours == theirs or not difference(rows(ours), rows(theirs), expr)


def _between(series: Series, first: int, last: int) -> Series:
    """The points from `first` to `last`, and only the series that have one.

    >>> _between({b"a": b'[1,"7"],[2.5,"8"],[4,"9"],', b"b": b'[4,"1"],'}, 2000, 3000)
    {b'a': b'[2.5,"8"],'}
    """
    opening, closing = (
        b"[%s," % orjson.dumps(time / SECOND if time % SECOND else time // SECOND)
        for time in (first, last)
    )
    chosen = {}
    for key, points in series.items():
        hi = points.rfind(closing)
        lo = hi if first == last else points.find(opening)
        lo = _seek(points, first) if lo < 0 else lo
        hi = _seek(points, last + 1) if hi < 0 else points.index(b"]", hi) + 2
        if lo < hi:
            chosen[key] = points[lo:hi]
    return chosen


def _seek(points: bytes, time: int) -> int:
    """Where the first point at or after the time begins."""
    lo, hi = 0, len(points)
    guesses = [hi - 1, 0]  # Mostly it is before them all, or after.
    while lo < hi:
        at = points.rindex(b"[", 0, (guesses.pop() if guesses else (lo + hi) // 2) + 1)
        if round(float(points[at + 1 : points.index(b",", at)]) * SECOND) < time:
            lo = points.index(b"]", at) + 2
        else:
            hi = at
    return lo
