"""Which steps of a range query depend on where the range starts and ends.

A query sees only the samples from a little before its first window to its end. From those it judges
each series' interval, and so how old a sample may be, and whether a counter is new.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from planner import operators as op
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.victoria.gaps import LEAD, allowed_gaps, gap_for
from planner.backends.serve.victoria.intervals import SPAN_GAPS, Intervals, Read, surveyed
from planner.backends.serve.victoria.operators import has_no_labels, pairs_alike
from planner.backends.serve.visit import Visit
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr, walk
from planner.ir.selection import Selection
from planner.ir.time import SECOND, Window
from planner.runtime.labels import Labels, label_set

ALIGNS_FROM = 50
"""The fewest steps of a range query that its cache moves onto multiples of the step."""
_ONLY_THE_WINDOW = frozenset(
    f"{name}_over_time"
    for name in ("absent", "avg", "count", "last", "max", "min", "present", "quantile", "sum")
)
_ENTRY_BYTES = 200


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
    lonely: frozenset[int] = frozenset()
    """A range that starts here reads only a series' last sample, and judges it by the step."""
    intervals: Mapping[Read, Intervals] = field(default_factory=dict)

    @property
    def size(self) -> int:
        entries = len(self.unsure) + len(self.silences) + len(self.lonely)
        return entries * _ENTRY_BYTES + sum(known.size for known in self.intervals.values())

    def restarted(self) -> "Doubts":
        return Doubts(intervals={read: own.restarted() for read, own in self.intervals.items()})

    def deviations(self, start: int, end: int, step: int) -> set[int]:
        """The steps at which a query of just this range does not give what kept steps stand for."""
        found = {start} & self.lonely
        for read, known in self.intervals.items():
            found |= known.deviations(read, start, end, step)
        return found

    def judged_by(self, start: int, end: int, step: int) -> int:
        """How far a query from `start` must go to judge each series as this range does."""
        reads = self.intervals.items()
        return max(
            (known.judged_by(read, start, end, step) for read, known in reads), default=start
        )


class Guard:
    """Has the upstream find the doubtful steps, with queries whose results are mostly empty."""

    def __init__(self, visit: Visit, root: Expr, step: int) -> None:
        self._visit, self._step = visit, step
        self._reads = list(_reaching_back(root)) if visit.dialect.victoria else []
        self._in_subqueries = set(
            walk(*(e for e in walk(root) if isinstance(e.operator, op.Steps)))
        )
        windows = (e.operator.window for e in walk(root) if isinstance(e.operator, op.Range))
        self._further = sum(window.length + window.offset + LEAD + step for window in windows)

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
        lonely, intervals = set(known.lonely), dict(known.intervals)
        for read in self._reads:
            expr, selection, window = read
            intervals[read] = await surveyed(
                self._visit,
                read,
                intervals.get(read, Intervals()),
                range(start, end + 1, self._step),
                oldest,
                self._further if expr in self._in_subqueries else 0,
            )
            unsure |= await self._depend_on_start(read, intervals[read], start, end, oldest)
            lonely |= (
                await self._lonely(read, intervals[read].longest, start, end) if keeps else set()
            )
            if not window.length:
                continue
            inside, lately = _counts(selection, window)
            settled = max(start, min(end, self._visit.settled))
            quiet = await self._found(f"{lately} unless {inside}", start, settled) if keeps else []
            if keeps and read.name in SPAN_GAPS:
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
        doubts = Doubts(frozenset(unsure), frozenset(silences), frozenset(lonely), intervals)
        return replace(doubts, unsure=doubts.unsure | doubts.deviations(start, end, self._step))

    async def _lonely(self, read: Read, longest: int, start: int, end: int) -> set[int]:
        reach, offset = read.reach(self._step) - read.window.offset, read.window.offset
        if reach - longest >= (gap := gap_for(self._step)) or read.expr in self._in_subqueries:
            return set()
        lone, near = (
            _call("count_over_time", read.selection, Window(length, offset))
            for length in (reach + 1, gap)
        )
        settled = max(start, min(end, self._visit.settled))
        found = await self._found(f"count({lone} == 1 and {near})", start, settled)
        return {time for _, time in found}

    async def _depend_on_start(
        self, read: Read, intervals: Intervals, start: int, end: int, oldest: int
    ) -> set[int]:
        (expr, selection, window), found = read, []
        before = window.offset + window.length
        if read.name in SPAN_GAPS:
            # A series that is back from a long gap is new only if the range starts in that gap.
            new = "{} unless {}".format(*_counts(selection, window))
            if await self._found(f"count({new})", start, end):
                earlier = Window(end - oldest + LEAD + self._step, before)
                ever = _call("count_over_time", selection, earlier)
                found += await self._found(f"count(({new}) and {ever})", start, end)
        if expr in self._in_subqueries and (intervals.classes or intervals.watched):
            raise DeclinedError(Reason.UNMATCHED)
        for shortest, longest in intervals.classes.values():
            least, most = allowed_gaps(shortest - 1, longest)  # Its quantile may round down.
            if 0 < window.length < most:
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


def _reaching_back(root: Expr) -> Iterator[Read]:
    for expr in walk(root):
        for operand in expr.inputs:
            match expr.operator, operand:
                case op.Latest(window), Expr(op.Scan(selection)):
                    yield Read(expr, selection, Window(0, window.offset))
                case op.Function(name), Expr(op.Range(window), (Expr(op.Scan(selection)),)):
                    if name not in _ONLY_THE_WINDOW:
                        yield Read(expr, selection, window)
                case _:
                    pass


def _is_subquery(expr: Expr) -> bool:
    return any(isinstance(stream.operator, op.Steps) for stream in expr.inputs)


def _call(name: str, selection: Selection, window: Window) -> str:
    return f"{name}({promql(Expr(op.Range(window), (Expr(op.Scan(selection)),)))})"
