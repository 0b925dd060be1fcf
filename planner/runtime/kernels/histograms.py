"""Classic histograms: one series for each bucket, with its upper bound in `le`."""

from collections.abc import Callable, Sequence

import numpy as np

from planner.arrays import Floats, Ints, blocks, number
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.relabel import check_label_name, drop_name, split, union
from planner.runtime.labels import Labels, format_float, number_in, updated, value_of, without
from planner.runtime.segments import keyed, per_cell
from planner.runtime.series_index import SeriesIndex, remembered
from planner.runtime.values import Vector

_NOISE = 1e-12
"""The relative difference between neighbouring counts that Prometheus puts down to rounding."""


def histogram_quantile(phi: Floats, vector: Vector) -> Vector:
    return _per_histogram(_quantile, vector, phi)


def histogram_fraction(lower: Floats, upper: Floats, vector: Vector) -> Vector:
    return _per_histogram(_fraction, vector, lower, upper)


def histogram_quantiles(vector: Vector, label: str, *phis: Floats) -> Vector:
    check_label_name(label)

    def labelled(phi: Floats) -> Vector:
        quantiles = histogram_quantile(phi, vector)
        if any(value_of(labels, label) for labels in quantiles.labels):
            raise EvaluationError(f"histogram_quantiles would overwrite the label {label!r}")
        texts, text = number(map(format_float, phi.tolist()))
        return split(quantiles, text, lambda own, index: updated(own, {label: texts[index]}))

    return union([labelled(phi) for phi in phis])


@remembered
def _buckets(series: Sequence[Labels]) -> tuple[Ints, Ints, Floats, SeriesIndex]:
    """The rows with a valid `le` and the bucket of each; each bucket's bound and histogram.

    Buckets are in order of bound. Bounds that are spelled differently, such as 1 and 1.0, are one.
    """
    bounds = np.array([number_in(value_of(labels, "le")) for labels in series])
    valid = np.flatnonzero(~np.isnan(bounds))
    buckets, bucket = number(
        (bounds[row].item(), without(series[row], ("le",))) for row in valid.tolist()
    )
    bounds = np.array([bound for bound, _ in buckets])
    order = np.argsort(bounds, kind="stable")
    histograms = SeriesIndex([buckets[place][1] for place in order.tolist()])
    return valid, np.argsort(order)[bucket], bounds[order], histograms


def _per_histogram(statistic: Callable[..., Floats], vector: Vector, *numbers: Floats) -> Vector:
    """Apply a statistic to rows of bounds and counts. Series with no valid `le` are ignored."""
    valid, bucket, bounds, histograms = _buckets(vector.labels)
    counts = np.zeros((len(histograms), len(vector.times)))
    present = np.zeros(counts.shape, dtype=bool)
    rows, steps = np.nonzero(vector.present[valid])
    np.add.at(counts, (bucket[rows], steps), vector.values[valid[rows], steps])
    present[bucket[rows], steps] = True

    segments, rows, _ = keyed(Vector(vector.times, histograms, counts, present), histograms)
    bounds = bounds[rows]
    arguments = [per_cell(given, segments.present) for given in numbers]
    values = np.empty(len(segments.lo))
    for which, index in blocks(segments.lo, segments.hi):
        chosen = [argument[which] for argument in arguments]
        values[which] = statistic(bounds[index], segments.values[index], *chosen)
    result = Vector.scatter(vector.times, segments.labels, segments.present, values)
    return drop_name(result.where(result.present))


def _quantile(bounds: Floats, counts: Floats, phi: Floats) -> Floats:
    last = bounds.shape[1] - 1
    for column in range(1, last + 1):
        below, count = counts[:, column - 1], counts[:, column]
        level = (count < below) | (np.abs(count - below) < _NOISE * (np.abs(count) + np.abs(below)))
        counts[:, column] = np.where(level, below, count)
    rank = phi * counts[:, last]

    # A binary search as in Prometheus, so that a NaN count leads to the same bucket.
    row = np.arange(len(counts))
    found, limit = np.zeros_like(row), np.full_like(row, last)
    while (searching := found < limit).any():
        middle = (found + limit) // 2
        reached = counts[row, middle] >= rank
        limit = np.where(searching & reached, middle, limit)
        found = np.where(searching & ~reached, middle + 1, found)

    start = np.where(found > 0, bounds[row, found - 1], 0.0)
    before = np.where(found > 0, counts[row, found - 1], 0.0)
    end = bounds[row, found]
    return np.select(
        [
            ~((phi >= 0) & (phi <= 1)),
            (bounds[:, last] != np.inf) | (last == 0) | (counts[:, last] == 0),
            found == last,
            (found == 0) & (end <= 0),
        ],
        [phi * np.inf, np.nan, start, end],
        start + (end - start) * ((rank - before) / (counts[row, found] - before)),
    )


def _fraction(bounds: Floats, counts: Floats, lower: Floats, upper: Floats) -> Floats:
    total, row = counts[:, -1], np.arange(len(counts))
    starts = np.column_stack([np.where(bounds[:, 0] > 0, 0.0, -np.inf), bounds[:, :-1]])
    befores = np.column_stack([np.zeros(len(counts)), counts[:, :-1]])

    def rank(value: Floats) -> Floats:
        reached = (starts >= value[:, None]) | (bounds > value[:, None])
        found = (row, reached.argmax(axis=1))
        start, before, count = starts[found], befores[found], counts[found]
        estimate = np.select(
            [~reached.any(axis=1), start >= value, start == -np.inf],
            [total, before, count],
            before + (count - before) * (value - start) / (bounds[found] - start),
        )
        return np.where(estimate > total, total, estimate)

    undefined = (bounds[:, -1] != np.inf) | (total == 0) | np.isnan(lower) | np.isnan(upper)
    share = (rank(upper) - rank(lower)) / total
    return np.select([undefined, lower >= upper], [np.nan, 0.0], share)
