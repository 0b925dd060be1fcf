"""Which steps of a range query depend on where the range starts and ends.

A query sees only the samples from a little before its first window to its end. From those it judges
each series' interval, and so how old a sample may be, and whether a counter is new.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from planner import operators as op
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.streams import Stream
from planner.backends.serve.victoria.gaps import LEAD, allowed_gaps
from planner.backends.serve.victoria.operators import has_no_labels, pairs_alike
from planner.backends.serve.visit import Visit
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr, walk
from planner.ir.selection import Selection
from planner.ir.time import MINUTE, SECOND, Window
from planner.runtime.labels import Labels, label_set

ALIGNS_FROM = 50
"""The fewest steps of a range query that its cache moves onto multiples of the step."""
_SPAN_GAPS = ("increase", "delta")
"""They start from the last sample that the query has read, however old."""
_ONLY_THE_WINDOW = frozenset(
    f"{name}_over_time"
    for name in ("absent", "avg", "count", "last", "max", "min", "present", "quantile", "sum")
)
_STUDIED = 10 * MINUTE
"""The stretch of a selection from which it is judged how much its intervals vary."""
_Read: TypeAlias = tuple[Expr, Selection, Window]


def splits(root: Expr) -> bool:
    """Whether a step is the same in any range that holds it, but for those of `Guard`."""
    for expr in walk(root):
        match expr.operator:
            case op.Function("scalar") if not has_no_labels(expr.inputs[0]):
                return False  # It counts the series of the whole range.
            case op.Function(name) if name not in _ONLY_THE_WINDOW and any(
                map(_is_subquery, expr.inputs)
            ):
                return False
            case op.Steps() if any(window.length for *_, window in _reaching_back(expr)):
                return False  # `Guard` cannot see a subquery's steps.
            case op.Binary() if not pairs_alike(expr):
                return False
            case _:
                pass
    return True


class Silence(NamedTuple):
    """A step at which a series' window is empty, just after a sample. `rate` and its like give
    zero there if the range goes on until the series is `back`, and otherwise nothing."""

    series: Hashable
    time: int
    back: int | None


@dataclass(frozen=True, slots=True)
class Doubts:
    unsure: frozenset[int] = frozenset()
    """Steps that must be computed in a range with the client's own start."""
    silences: frozenset[Silence] = frozenset()


class Guard:
    """Has the upstream find the doubtful steps, with queries whose results are mostly empty."""

    def __init__(self, visit: Visit, root: Expr, step: int) -> None:
        self._visit, self._step = visit, step
        self._reads = list(_reaching_back(root)) if visit.dialect.victoria else []
        self._in_subqueries = set(
            walk(*(e for e in walk(root) if isinstance(e.operator, op.Steps)))
        )

    @property
    def is_needed(self) -> bool:
        return bool(self._reads)

    async def extended(
        self, known: Doubts, start: int, end: int, keeps: bool, oldest: int
    ) -> Doubts | None:
        """With those from `start` to `end`, for ranges that start at `oldest` or later. `keeps` is
        whether any of these steps will be kept. None if a step that is kept has changed."""
        unsure, silences = set(known.unsure), set(known.silences)
        waiting = {silence.series for silence in silences if silence.back is None}
        for read in self._reads:
            expr, selection, window = read
            unsure |= await self._depend_on_start(read, start, end, oldest)
            if not window.length:
                continue
            inside, lately = _counts(selection, window)
            settled = max(start, min(end, self._visit.settled))
            quiet = await self._found(f"{lately} unless {inside}", start, settled) if keeps else []
            if keeps and _name(expr) in _SPAN_GAPS:
                # Whether a lone first sample counts depends on the next.
                alone = await self._found(f"count({inside} == 1 unless {lately})", start, settled)
                unsure |= {time for _, time in alone}
            if not quiet and not waiting:
                continue
            since, before = Window(self._step, window.offset), window.offset + self._step
            returned = await self._found(
                f"{_call('count_over_time', selection, since)} unless "
                f"{_call('count_over_time', selection, Window(window.length, before))}",
                start,
                end,
            )
            returns: dict[Labels, list[int]] = defaultdict(list)
            for labels, time in returned:
                if time > start and (expr, labels) in waiting:
                    return None
                returns[labels].append(time)
            for labels, time in quiet:
                back = next((later for later in returns[labels] if later > time), None)
                silences.add(Silence((expr, labels), time, back))
        return Doubts(frozenset(unsure), frozenset(silences))

    async def _depend_on_start(self, read: _Read, start: int, end: int, oldest: int) -> set[int]:
        (expr, selection, window), visit, found = read, self._visit, []
        before = window.offset + window.length
        if _name(expr) in _SPAN_GAPS:
            # A series that is back from a long gap is new only if the range starts in that gap.
            new = "{} unless {}".format(*_counts(selection, window))
            if await self._found(f"count({new})", start, end):
                earlier = Window(end - oldest + LEAD + self._step, before)
                ever = _call("count_over_time", selection, earlier)
                found += await self._found(f"count(({new}) and {ever})", start, end)
        if gaps := await _uncertain_gaps(visit, selection, min(end, visit.settled) - window.offset):
            least, most = gaps
            if expr in self._in_subqueries or 0 < window.length < most:
                raise DeclinedError(Reason.UNMATCHED)
            # A selector looks back at least a step.
            if (least := least if window.length else max(least, self._step)) <= most:
                age = _call("lag", selection, Window(most + 1, before))
                within = f"count({age} >= {least / SECOND} <= {most / SECOND})"
                found += await self._found(within, start, end)
        return {time for _, time in found}

    async def _found(self, query: str, start: int, end: int) -> list[tuple[Labels, int]]:
        rows = await self._visit.range(query, start, end, self._step)
        return [
            (labels, round(time * SECOND))
            for row in rows
            for labels in [label_set(row["metric"])]
            for time, _ in row["values"]
        ]


def _counts(selection: Selection, window: Window) -> tuple[str, str]:
    """Of the samples in the window, and of those that a query reads before it."""
    before = Window(LEAD, window.offset + window.length)
    return _call("count_over_time", selection, window), _call("count_over_time", selection, before)


def _reaching_back(root: Expr) -> Iterator[_Read]:
    """What may use a sample before its window. A selector's window has no length."""
    for expr in walk(root):
        for operand in expr.inputs:
            match expr.operator, operand:
                case op.Latest(window), Expr(op.Scan(selection)):
                    yield expr, selection, Window(0, window.offset)
                case op.Function(name), Expr(op.Range(window), (Expr(op.Scan(selection)),)):
                    if name not in _ONLY_THE_WINDOW:
                        yield expr, selection, window
                case _:
                    pass


async def _uncertain_gaps(visit: Visit, selection: Selection, until: int) -> tuple[int, int] | None:
    """The least and the greatest gap that may be allowed to those series whose intervals vary."""
    stream = Stream(visit, selection)
    async with visit.cache.lock(key := stream.key("gaps")):
        known: tuple[tuple[int, int] | None, int] | None = visit.cache.get(key)
        if known and known[1] > visit.expired:
            return known[0]
        samples = await stream.fetch(max(0, until - _STUDIED), until)
        found: list[int] = []
        for lo, hi in pairwise(samples.offsets.tolist()):
            if len(intervals := np.sort(np.diff(samples.times[lo:hi]))):
                usual = intervals[intervals <= 1.9 * intervals[len(intervals) // 5]]
                shortest, longest = usual[len(usual) // 10], usual[-1 - len(usual) // 10]
                found += allowed_gaps(shortest, longest) if shortest < longest else ()
        gaps = (min(found), max(found)) if found else None
        if len(samples.times) > len(samples.labels):
            visit.cache.put(key, (gaps, visit.now))
        return gaps


def _is_subquery(expr: Expr) -> bool:
    return any(isinstance(stream.operator, op.Steps) for stream in expr.inputs)


def _name(expr: Expr) -> str:
    return expr.operator.name if isinstance(expr.operator, op.Function) else ""


def _call(name: str, selection: Selection, window: Window) -> str:
    return f"{name}({promql(Expr(op.Range(window), (Expr(op.Scan(selection)),)))})"
