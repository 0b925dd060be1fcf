"""A workload's samples, read from a server for `planner run --prometheus`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from planner import operators as op
from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.client import Client, connect
from planner.backends.prometheus.stats.replies import ServerError
from planner.checking.generated.period import reach
from planner.errors import InputError
from planner.frontend.promql.printing import promql
from planner.ir.expr import Expr, walk
from planner.ir.selection import Matcher, MatchOp, Selection
from planner.ir.time import DAY, MINUTE, SECOND, format_duration
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, label_set
from planner.runtime.parameters import resolved
from planner.runtime.samples import Samples

MAX_SAMPLES = 50_000_000
MAX_GAPS = 2_000
_PER_REPLY = 200_000
_TIMEOUT = 2 * MINUTE
_PROBES = 1_000
"""The steps of a query that looks for a staleness marker. Two find it to the millisecond."""


async def read_server(
    workload: Workload, access: Access, start: int, end: int, warn: Callable[[str], None]
) -> Samples:
    """All that the queries read from `start` to `end`."""
    selected = {
        expr.inputs[0].operator
        for expr in walk(*(query.expr for query in workload.queries))
        if isinstance(expr.operator, op.Latest)
    }
    try:
        async with connect(access, _TIMEOUT) as client:
            reader = _Reader(
                client, await client.is_victoria_metrics(), workload.deployment.lookback
            )
            parts = [Samples.empty()]
            for selection, where in reach(workload, start, end).items():
                for branch in _branches(selection):
                    for after, until in _united(where.whole):
                        parts.append(samples := await reader.samples(branch, after, until))
                        if op.Scan(selection) in selected and not reader.shows_markers:
                            parts.append(await reader.markers(samples, until))
            for warning in sorted(client.warnings):
                warn(warning)
    except ServerError as error:
        raise InputError(f"--prometheus: {error}") from None
    return Samples.overlay(parts)


class _Reader:
    def __init__(self, client: Client, shows_markers: bool, lookback: int) -> None:
        self._client, self.shows_markers, self._lookback = client, shows_markers, lookback
        self._samples = self._gaps = 0

    async def samples(self, selection: Selection, after: int, until: int) -> Samples:
        """Some servers' ranges hold their old edge and some do not, so each is asked for more."""
        selector, span, parts = promql(Expr(op.Scan(selection))), MINUTE, [Samples.empty()]
        while after < until:
            end = min(until, after + span)
            series = await self._client.samples(
                f"{selector}[{format_duration(end - after + 1)}]", end
            )
            parts.append(part := self._gathered(series).between(after, end))
            self._samples += len(part.times)
            if self._samples > MAX_SAMPLES:
                raise InputError(
                    f"the queries read over {MAX_SAMPLES:,} samples. Give a shorter period, or "
                    "fewer queries"
                )
            fitting = span * _PER_REPLY // max(1, len(part.times))
            span, after = max(SECOND, min(fitting, 4 * span, DAY)), end
        return Samples.join(parts)

    async def markers(self, samples: Samples, until: int) -> Samples:
        """No range shows them. But where a series pauses, its selector shows when it was marked."""
        rows, times = [], []
        for row, (lo, hi) in enumerate(pairwise(samples.offsets.tolist())):
            own = samples.times[lo:hi]
            pauses = np.diff(own, append=until + 1)
            usual = np.median(pauses[:-1]) if len(own) > 1 else 0
            suspect = np.append(pauses[:-1] > 1.5 * usual, pauses[-1] > usual)
            for time, pause in zip(own[suspect].tolist(), pauses[suspect].tolist(), strict=True):
                last = time + min(pause, self._lookback) - 1
                if (marked := await self._vanishes(samples.labels[row], time, last)) is not None:
                    rows.append(row)
                    times.append(marked)
        series, at = np.array(rows, dtype=np.int64), np.array(times, dtype=np.int64)
        stale = np.ones(len(at), dtype=bool)
        found = Samples.gather(samples.labels, series, at, np.full(len(at), np.nan), stale)
        return found.only(found.counts > 0)

    async def _vanishes(self, labels: Labels, seen: int, last: int) -> int | None:
        """The first time after `seen`, and up to `last`, at which a series has no value."""
        self._gaps += 1
        if self._gaps > MAX_GAPS:
            raise InputError(
                f"the series pause over {MAX_GAPS:,} times, and each pause takes requests to tell "
                "whether it is marked stale. Give a shorter period, or fewer queries"
            )
        matchers = tuple(Matcher(name, MatchOp.EQUAL, value) for name, value in labels)
        selector, absent = promql(Expr(op.Scan(Selection(None, matchers)))), None
        while seen < last:
            step = -((seen - last) // _PROBES)
            first = last - (last - seen - 1) // step * step
            points = (await self._client.matrix(selector, first, last, step)).points
            missing = (t for t in range(first, last + 1, step) if (labels, t) not in points)
            if (found := next(missing, None)) is None:
                break
            absent, seen, last = found, max(seen, found - step), found - 1
        return absent

    def _gathered(
        self, series: Iterable[tuple[Mapping[str, str], list[tuple[int, float]]]]
    ) -> Samples:
        named = [(label_set(labels), points) for labels, points in series]
        rows = np.repeat(np.arange(len(named)), [len(points) for _, points in named])
        times = np.array([time for _, points in named for time, _ in points], dtype=np.int64)
        values = np.array([value for _, points in named for _, value in points], dtype=np.float64)
        stale = np.isnan(values) & self.shows_markers  # VictoriaMetrics stores no other NaN.
        return Samples.gather([labels for labels, _ in named], rows, times, values, stale)


def _branches(selection: Selection) -> list[Selection]:
    """As selectors that any server takes: with no `or`, and with a variable at All as `.*`."""
    return [
        replace(
            selection, matchers=tuple(resolved(m) if m.parameters else m for m in tests), any_of=()
        )
        for branch in selection.any_of or [()]
        for tests in [selection.matchers + branch]
    ]


def _united(stretches: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """
    >>> _united([(5, 9), (0, 2), (1, 3)])
    [(0, 3), (5, 9)]
    """
    united: list[tuple[int, int]] = []
    for after, until in sorted(stretches):
        if united and after <= united[-1][1]:
            after, earlier = united.pop()
            until = max(until, earlier)
        united.append((after, until))
    return united
