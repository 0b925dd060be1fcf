"""Tiny data from a recipe: a few series, with samples wherever a window begins or ends."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, islice
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from fuzz.case import GAP, RESET, STALE, Recipe
from fuzz.relations.series import series_for
from planner import operators as op
from planner.arrays import Floats
from planner.functions.histograms import VMRANGE
from planner.ir.facts import Source
from planner.ir.selection import NAME_LABEL
from planner.ir.time import ALL_TIME, MINUTE, SECOND, Window
from planner.ir.workload import Workload
from planner.optimizer.physical.baseline import baseline_plan
from planner.runtime.labels import Labels, updated, value_of
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame, evaluation_times

_BOUNDS = (
    ("0.5", "2", "+Inf"),
    ("0.1", "0.5", "2", "+Inf"),
    ("0.5", "2", "+Inf"),
    ("-1", "0", "0.5", "5e-1", "+Inf"),
    ("0.5", "2"),
)
"""Histograms take these in turn. One has a bound twice, and one lacks the last."""
_RANGES = ("0...1.000e-01", "1.000e-01...2.500e-01", "5.000e-01...1.000e+00", "2.000e+00...+Inf")
_SPREAD = 24
"""About how many samples lie evenly over the whole history."""
_LAST_MINUTES = 6 * MINUTE
_SPACINGS = (15 * SECOND, *(MINUTE * minutes for minutes in (1, 5, 30, 60, 360, 1440, 14400)))


def samples_for(workload: Workload, recipe: Recipe, end: int) -> Samples:
    """Every other series lies `recipe.shift` from the round times and edges that the rest have.
    Every third has half as many samples, so that a wrong weight shows."""
    if not (series := series_for(workload)):
        return Samples.empty()
    times = np.array(sample_times(workload, recipe, end))
    labels, columns = list[Labels](), []
    for number, (own, source) in enumerate(series.items()):
        items = _items(recipe, number, len(times))
        kept = np.flatnonzero(items != GAP)[:: 2 if number % 3 == 2 else 1]
        at, stale = times[kept] + recipe.shift * (number % 2), items[kept] == STALE
        for bucket, levels in _buckets(own, source, recipe, number, len(times)):
            columns.append((np.full(len(kept), len(labels)), at, levels[kept], stale))
            labels.append(bucket)
    return Samples.gather(labels, *map(np.concatenate, zip(*columns, strict=True)))


def _items(recipe: Recipe, number: int, count: int) -> NDArray[np.str_]:
    pattern = recipe.patterns[number % len(recipe.patterns)]
    return np.array(list(islice(cycle(pattern), number, number + count)))


def _buckets(
    labels: Labels, source: Source, recipe: Recipe, number: int, count: int
) -> Iterator[tuple[Labels, Floats]]:
    """A series and its values, or all the buckets of a histogram."""

    def levels(part: int) -> Floats:
        # Some series tie with the first, and have the very numbers that queries compare with.
        own = 0 if number % 7 == 5 else number + part
        items = _items(recipe, own, count).tolist()
        return np.array(_levels(items, own, counter=source.counter, signed=not source.non_negative))

    if not value_of(labels, NAME_LABEL).endswith("_bucket"):
        yield labels, levels(0)
    elif VMRANGE in source.labels:
        for part, bounds in enumerate(_RANGES[number % 2 :]):
            yield updated(labels, {VMRANGE: bounds}), levels(part)
    else:
        total = np.zeros(count)
        for part, bound in enumerate(_BOUNDS[number % len(_BOUNDS)]):
            total = total + levels(part) if (number + part) % 3 != 1 else total
            yield updated(labels, {"le": bound}), total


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
