"""Radii through classic histograms. To move the counts a little is to move the rank a little."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.checking.answers.bounded import (
    Bounded,
    Cells,
    UndecidableError,
    finite_size,
    on_rows,
    rounding,
    same,
)
from planner.checking.answers.folds import Members, wrap
from planner.checking.answers.matching import without_name
from planner.runtime.kernels.histograms import histogram_fraction, histogram_quantile
from planner.runtime.kernels.vmrange import le_buckets
from planner.runtime.labels import number_in, value_of, without
from planner.runtime.segments import keyed
from planner.runtime.values import Vector

_LEVELLING = 4e-12
"""Prometheus levels neighbouring counts that are nearly equal, which can move each by this."""
_MAX_SHIFT = 1e-6
"""A histogram whose ranks can move further says nothing, and must not widen the others."""


def bound_histogram(name: str, numbers: Sequence[Floats], buckets: Bounded) -> Bounded:
    """`histogram_quantile` or `histogram_fraction`, with exact parameters."""
    bounds = np.array([number_in(value_of(labels, "le")) for labels in buckets.vector.labels])
    valid = np.flatnonzero(~np.isnan(bounds))
    vector, bounds = buckets.vector.take(valid), bounds[valid]
    keys = [without(labels, ("le",)) for labels in vector.labels]
    segments, rows, _ = keyed(vector, keys)
    members = Members(segments, cells := buckets.look_up(segments.values))

    # Counts are cumulative, so the largest bounds them all. But the series of 1 and 1.0 add up.
    spellings = len({value_of(labels, "le") for labels in vector.labels})
    together = 1 + spellings - len(set(bounds.tolist()))
    size = together * members.reduce(np.maximum, np.abs(cells.center))
    total = members.reduce(np.add, np.where(bounds[rows] == np.inf, cells.center, 0.0))
    moved = together * members.reduce(np.maximum, cells.radius)
    shift = 4 * (moved + _LEVELLING * size) / total * np.maximum(1, size / total)
    usable = (total > 0) & (shift < _MAX_SHIFT)
    unknown = (members.count(cells.doubt) > 0) | ((moved > 0) & ~usable)

    def table(values: Floats) -> Floats:
        return Vector.scatter(vector.times, segments.labels, segments.present, values).values

    shifts = np.nan_to_num(table(np.where(usable & (moved > 0), shift, 0.0)))
    # Each histogram keeps its whole labels here, so that the result lines up with the segments.
    counts = replace(
        vector,
        labels=tuple(
            (("le", value_of(labels, "le")), *key)
            for labels, key in zip(vector.labels, wrap(keys), strict=True)
        ),
        values=buckets.look_up(np.where(vector.present, vector.values, -1)).center,
    )
    wrapped = wrap(segments.labels)
    if name == "histogram_fraction":
        center, radius = (
            on_rows(histogram_fraction(numbers[0], numbers[1], counts), wrapped)[0],
            2 * shifts,
        )
    else:
        phi, widest = numbers[0], shifts.max(axis=0, initial=0.0)
        center, below, above = (
            on_rows(histogram_quantile(phi + side * widest, counts), wrapped)[0]
            for side in (0, -1, 1)
        )
        gaps = [np.where(same(end, center), 0.0, np.abs(end - center)) for end in (below, above)]
        radius = np.where(shifts > 0, np.maximum(*gaps) + rounding(np.abs(center)), 0.0)
    found = Cells(
        center,
        np.where(table(unknown.astype(np.float64)) > 0, np.inf, radius),
        table(members.count(~cells.doubt)) == 0,
    )
    shape = Vector(vector.times, segments.labels, center, segments.present)
    return without_name(Bounded.of(shape, found))


def bound_le_buckets(ranges: Bounded) -> Bounded:
    """Each bucket is a sum of counts, so the same sum of their radii bounds it."""
    cells = ranges.cells
    if cells.doubt.any():
        raise UndecidableError
    radii = cells.radius + rounding(finite_size(cells.center)) * cells.loose.any()
    center, radius = (le_buckets(replace(ranges.vector, values=v)) for v in (cells.center, radii))
    return Bounded.of(center, replace(Cells.exact(center.values), radius=radius.values))
