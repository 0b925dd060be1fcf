"""VictoriaMetrics's histograms: each series counts only its own `vmrange`, such as `1...2.5`."""

import math
from collections import defaultdict

import numpy as np

from planner.arrays import Floats
from planner.functions.histograms import VMRANGE
from planner.runtime.kernels.relabel import union
from planner.runtime.labels import Labels, format_value, number_in, updated, value_of, without
from planner.runtime.values import Vector


def le_buckets(vector: Vector) -> Vector:
    """The same histograms as classic ones. A series with no `vmrange` passes as it is."""
    classic: list[int] = []
    histograms: dict[Labels, dict[int, list[float]]] = defaultdict(dict)
    for row, labels in enumerate(vector.labels):
        written = value_of(labels, VMRANGE)
        ends = [number_in(end) for end in written.split("...")]
        if not written:
            classic.append(row)
        elif len(ends) == 2 and not any(map(math.isnan, ends)):
            histograms[without(labels, (VMRANGE, "le"))][row] = ends
    converted = (
        _cumulative(labels, vector.take(np.array([*rows])), np.array([*rows.values()]))
        for labels, rows in histograms.items()
    )
    return union([vector.take(np.array(classic, dtype=np.int64)), *converted])


def _cumulative(labels: Labels, buckets: Vector, ranges: Floats) -> Vector:
    """A bucket at both ends of each range, so that nothing is interpolated into a gap.

    Which buckets there are at a step depends on that step alone, and not on any count.
    """
    bounds = np.unique(np.append(ranges, np.inf)) + 0.0
    lower, upper = np.searchsorted(bounds, ranges.T)
    counts = np.zeros((len(bounds), len(buckets.times)))
    np.add.at(counts, upper, np.where(buckets.present & (buckets.values > 0), buckets.values, 0.0))
    present = np.zeros(counts.shape, dtype=bool)
    for edge in (lower, upper, np.full_like(upper, -1)):
        np.logical_or.at(present, edge, buckets.present)
    named = tuple(updated(labels, {"le": format_value(bound)}) for bound in bounds.tolist())
    return Vector(buckets.times, named, counts.cumsum(axis=0), present)
