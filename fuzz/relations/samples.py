"""Tiny data from a recipe: a few series, with samples wherever a window begins or ends."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, islice
from math import isfinite

import numpy as np

from fuzz.case import GAP, LABELS, RESET, STALE, Recipe
from planner import operators as op
from planner.ir.expr import walk
from planner.ir.selection import NAME_LABEL, MatchOp, Selection
from planner.ir.time import ALL_TIME, MINUTE, SECOND, Window
from planner.ir.workload import Workload
from planner.optimizer.physical.baseline import baseline_plan
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame, evaluation_times

_SERIES = ("aaa", "aba", "bab", "bb ", "c a", "aab", " bb")
"""Each is a value for each of `LABELS`, or a space where that label is absent."""
_BUCKETS = ("0.5", "2", "+Inf")
_SPREAD = 24
"""About how many samples lie evenly over the whole history."""
_LAST_MINUTES = 6 * MINUTE
_SPACINGS = (15 * SECOND, *(MINUTE * minutes for minutes in (1, 5, 30, 60, 360, 1440, 14400)))


def samples_for(workload: Workload, recipe: Recipe, end: int) -> Samples:
    """Every other series lies `recipe.shift` from the round times and edges that the rest have.
    Every third has half as many samples, so that a wrong weight shows."""
    if not (series := dict(_series(workload))):
        return Samples.empty()
    times = sample_times(workload, recipe, end)
    owners, at, values, stale = [], [], [], []
    for number, selection in enumerate(series.values()):
        source = workload.facts.sources(selection)[0]
        pattern = recipe.patterns[number % len(recipe.patterns)]
        items = list(islice(cycle(pattern), number, number + len(times)))
        levels = _levels(items, number, counter=source.counter, signed=not source.non_negative)
        points = zip(times, items, levels, strict=True)
        for time, item, level in islice(points, 0, None, 2 if number % 3 == 2 else 1):
            if item != GAP:
                owners.append(number)
                at.append(time + recipe.shift * (number % 2))
                values.append(level)
                stale.append(item == STALE)
    rows, moments = np.array([owners, at], dtype=np.int64)
    return Samples.gather(list(series), rows, moments, np.array(values), np.array(stale, bool))


def _levels(items: Sequence[str], number: int, *, counter: bool, signed: bool) -> list[float]:
    """A gauge takes each number, scaled so that series differ. A counter rises by it."""
    numbers = [0.0 if item in (GAP, STALE, RESET) else float(item) * (number + 1) for item in items]
    if not signed:
        numbers = [-number if number < 0 else number for number in numbers]
    if not counter:
        return numbers
    rises = zip(items, (number if isfinite(number) else 0.0 for number in numbers), strict=True)
    totals = accumulate(rises, lambda sum_, r: 0.0 if r[0] == RESET else sum_ + r[1], initial=0.0)
    return [t if isfinite(n) else n for t, n in zip(list(totals)[1:], numbers, strict=True)]


def _series(workload: Workload) -> Iterator[tuple[Labels, Selection]]:
    """The usual series of each metric, and more that pass whatever else a selector asks for."""
    for expr in walk(*(query.expr for query in workload.queries)):
        if not isinstance(expr.operator, op.Scan) or expr.operator.selection.rows:
            continue
        selection = expr.operator.selection
        asked = {
            matcher.label: value
            for matcher in selection.matchers
            for value in matcher.value.split("|")[:1]
            if matcher.op in (MatchOp.EQUAL, MatchOp.REGEX)
            and (matcher.label not in LABELS or value not in ("", *"abc"))
        }
        name = selection.metric or asked.get(NAME_LABEL, "metric")
        for usual in _SERIES:
            labels = dict(zip(LABELS, map(str.strip, usual), strict=True))
            for bucket in _BUCKETS if name.endswith("_bucket") else ("",):
                yield label_set({**labels, "le": bucket, **asked, NAME_LABEL: name}), selection


def sample_times(workload: Workload, recipe: Recipe, end: int) -> list[int]:
    """The edges of windows in the first evaluations, and round times all through them."""
    edges, reach, start = set(), 0, recipe.start
    for query in workload.queries:
        nodes = baseline_plan(query, workload).nodes
        fars = (node.placement.demand.far for node in nodes)
        reach = max(reach, query.schedule.lag + max(far for far in fars if far < ALL_TIME))
        for time in islice(evaluation_times(query.schedule, start, end), 2):
            frame = evaluation_frame(query.schedule, time)
            for node in nodes:
                match node.computation.operator:
                    case op.Range(window) | op.Latest(window):
                        past = window.up_to_now()
                        edges |= _edges(past, frame.start) | _edges(past, frame.end)
                    case _:
                        pass
    first, last = start - reach - MINUTE, end + MINUTE
    wide = next((s for s in _SPACINGS if s * _SPREAD >= last - first), _SPACINGS[-1])
    for since, step in ((first, wide), (last - _LAST_MINUTES, recipe.spacing)):
        edges.update(range(since - since % step, last, step))
    return sorted(edges)


def _edges(window: Window, time: int) -> set[int]:
    newest = (window.at if isinstance(window.at, int) else time) - window.offset
    return {newest, newest - window.length} if window.length < ALL_TIME else {newest}
