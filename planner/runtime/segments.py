"""The values behind each cell of a result, as ranges of one flat array.

A window over time and a group across series both take this form, so each statistic is written once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints, everywhere, offsets_of
from planner.ir.selection import Grouping
from planner.runtime.labels import Labels, group_of
from planner.runtime.samples import Samples
from planner.runtime.series_index import mapped, numbered, remembered
from planner.runtime.values import Matrix, Vector


@dataclass(frozen=True, slots=True, eq=False)
class Segments:
    """The present cells, row by row, read the values from `lo` up to `hi`. None is empty."""

    labels: tuple[Labels, ...]
    present: Bools
    lo: Ints
    hi: Ints
    times: Ints
    values: Floats
    stale: Bools


def per_cell(by_step: Ints | Floats, present: Bools) -> Floats:
    """A number for each step, repeated for each present cell. Times fit a float exactly."""
    if len(by_step) == 1:
        return np.full(np.count_nonzero(present), by_step[0], dtype=np.float64)
    return np.broadcast_to(np.asarray(by_step, dtype=np.float64), present.shape)[present]


def windows(matrix: Matrix, markers: bool = False) -> Segments:
    """Each series' samples at each step. Staleness markers are left out unless asked for."""
    return spans(matrix.samples, matrix.ends - matrix.length, matrix.ends, markers)


def spans(samples: Samples, starts: Ints, ends: Ints, markers: bool) -> Segments:
    """As `windows`, where each step has its own (start, end]. Neither edge ever moves back."""
    samples = samples.between(*((int(starts[0]), int(ends[-1])) if len(ends) else (0, 0)))
    samples = samples if markers else samples.without_markers()
    if len(ends) == 1:
        present, edges = np.ones((len(samples.labels), 1), dtype=bool), samples.offsets
        columns = samples.times, samples.values, samples.stale
        return Segments(samples.labels, present, edges[:-1], edges[1:], *columns)
    lo, hi = np.hsplit(_first_after(samples, np.concatenate([starts, ends])), 2)
    present = hi > lo
    return Segments(
        samples.labels,
        present,
        lo[present],
        hi[present],
        samples.times,
        samples.values,
        samples.stale,
    )


def _first_after(samples: Samples, edges: Ints) -> Ints:
    """For each series and edge, the index of its first later sample."""
    rows = np.arange(len(samples.labels))
    if len(samples.times):
        oldest, newest, *_ = samples.extent
        width = newest - oldest + 2
        if width * len(rows) < 1 << 62:
            # With the series laid end to end in time, one search finds them all.
            laid_out = (rows * width - oldest).repeat(samples.counts) + samples.times
            wanted = rows[:, None] * width + (edges.clip(oldest - 1, newest) - oldest)
            places: Ints = laid_out.searchsorted(wanted, "right")
            return places
    found = [samples.first_after(edge) for edge in edges.tolist()]
    return np.array(found, dtype=np.int64).reshape(len(edges), len(rows)).T


def stretch(samples: Samples, ends: Ints, length: int) -> Samples:
    """The part of a stream that windows with these ends can reach."""
    if not len(ends):
        return samples.between(0, 0)
    return samples.between(int(ends[0]) - length, int(ends[-1]))


def groups(vector: Vector, grouping: Grouping) -> Segments:
    """Each group's values at each step."""
    return keyed(vector, mapped(vector.labels, group_of, grouping))[0]


def grouped_rows(matrix: Matrix, grouping: Grouping) -> Segments:
    """Each group's samples at each step, whichever of its series they are in."""
    samples = stretch(matrix.samples, matrix.ends, matrix.length)
    labels, group = numbered(mapped(samples.labels, group_of, grouping))
    if len(labels) == len(samples.labels):
        return windows(replace(matrix, samples=replace(samples, labels=labels)))
    order = np.argsort(samples.times, kind="stable")
    series = np.repeat(group, samples.counts)[order]
    merged = Samples.gather(labels, series, samples.times[order], samples.values[order])
    return windows(replace(matrix, samples=merged))


def keyed(vector: Vector, keys: Sequence[Labels]) -> tuple[Segments, Ints, Ints]:
    """The values of each key at each step, in order of row, with each value's row and step."""
    labels, group = numbered(keys)
    if len(vector.times) == 1 and everywhere(vector.present):
        present, lo, hi, rows, steps = _one_full_step(keys)
    else:
        present, lo, hi, rows, steps = collect(vector.present, group, len(labels))
    values, stale = vector.values[rows, steps], np.zeros(len(rows), dtype=bool)
    return Segments(labels, present, lo, hi, vector.times[steps], values, stale), rows, steps


class Collected(NamedTuple):
    """The `present` cells of the groups, row by row, have the members from `lo` up to `hi`."""

    present: Bools
    lo: Ints
    hi: Ints
    rows: Ints
    steps: Ints


def collect(cells: Bools, group: Ints, count: int) -> Collected:
    """The cells of each of `count` groups of rows at each step, in order of row."""
    order = np.argsort(group, kind="stable")
    steps, places = np.nonzero(cells[order].T)
    rows = order[places]
    shape = (cells.shape[1], count)
    offsets = offsets_of(np.bincount(steps * count + group[rows], minlength=shape[0] * count))
    lo, hi = offsets[:-1].reshape(shape).T, offsets[1:].reshape(shape).T
    present = hi > lo
    return Collected(present, lo[present], hi[present], rows, steps)


@remembered
def _one_full_step(keys: Sequence[Labels]) -> Collected:
    labels, group = numbered(keys)
    return collect(np.ones((len(keys), 1), dtype=bool), group, len(labels))
