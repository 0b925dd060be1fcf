"""Changing a vector's labels. Two series may come to share a label set, but never at one step."""

from collections.abc import Callable, Sequence

import numpy as np

from planner.arrays import Bools, Ints
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import Labels, format_labels, unnamed
from planner.runtime.series_index import mapped, numbered
from planner.runtime.values import Vector

SAME_LABELS = "vector cannot contain metrics with the same labelset"


def occupancy(present: Bools, keys: Ints, count: int) -> Ints:
    """How many of the rows with each key are present at each step."""
    rows, steps = np.nonzero(present)
    width = present.shape[1]
    return np.bincount(keys[rows] * width + steps, minlength=count * width).reshape(count, width)


def relabel(vector: Vector, labels: Sequence[Labels], problem: str = SAME_LABELS) -> Vector:
    """Give each row new labels. The vector's own need not be distinct."""
    distinct, target = numbered(labels)
    if len(distinct) == len(labels):
        return Vector(vector.times, distinct, vector.values, vector.present)
    counts = occupancy(vector.present, target, len(distinct))
    if len(clashes := np.argwhere(counts > 1)):
        raise EvaluationError(f"{problem}: {format_labels(distinct[clashes[0, 0]])}")
    rows, steps = np.nonzero(vector.present)
    values = np.full(counts.shape, np.nan)
    values[target[rows], steps] = vector.values[rows, steps]
    return Vector(vector.times, distinct, values, counts > 0)


def drop_name(vector: Vector) -> Vector:
    return relabel(vector, mapped(vector.labels, unnamed))


def stack(vectors: Sequence[Vector]) -> Vector:
    """All the rows of several vectors. Labels may repeat, until `relabel`."""
    return Vector(
        vectors[0].times,
        tuple(labels for vector in vectors for labels in vector.labels),
        np.concatenate([vector.values for vector in vectors]),
        np.concatenate([vector.present for vector in vectors]),
    )


def union(vectors: Sequence[Vector]) -> Vector:
    stacked = stack(vectors)
    return relabel(stacked, stacked.labels)


def split(vector: Vector, variants: Ints, labels: Callable[[Labels, int], Labels]) -> Vector:
    """A row for each series and each variant among its cells, where labels change over time.

    Labels may repeat, until `relabel`.
    """
    rows, steps = np.nonzero(vector.present)
    variant = np.broadcast_to(variants, vector.present.shape)[rows, steps]
    width = int(variant.max(initial=0)) + 1
    pairs, target = np.unique(rows * width + variant, return_inverse=True)
    values = np.full((len(pairs), len(vector.times)), np.nan)
    present = np.zeros(values.shape, dtype=bool)
    values[target, steps], present[target, steps] = vector.values[rows, steps], True
    named = tuple(labels(vector.labels[pair // width], pair % width) for pair in pairs.tolist())
    return Vector(vector.times, named, values, present)


def check_label_name(name: str) -> None:
    if not name:
        raise EvaluationError('invalid label name ""')
