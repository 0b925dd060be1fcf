"""Functions of each value by itself, and those that make or unmake a vector."""

from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.ir.time import SECOND
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.labels import Labels, label_set
from planner.runtime.values import Scalar, Vector


def nearest(values: Floats, unit: Floats | float = 1.0) -> Floats:
    inverse = 1 / unit
    return np.floor(values * inverse + 0.5) / inverse


def at_least(values: Floats, least: Floats) -> Floats:
    """Go's `math.Max`, where +Inf beats NaN."""
    return np.where((values == np.inf) | (least == np.inf), np.inf, np.maximum(values, least))


def at_most(values: Floats, most: Floats) -> Floats:
    return -at_least(-values, -most)


def clamp(values: Floats, least: Floats, most: Floats) -> Floats:
    return at_least(at_most(values, most), least)


def timestamp(vector: Vector) -> Vector:
    seconds = np.broadcast_to(vector.times / SECOND, vector.values.shape)
    return drop_name(replace(vector, values=seconds))


def nothing(vector: Vector) -> Vector:
    return vector.where(~vector.present)


def to_vector(scalar: Scalar, labels: Labels = ()) -> Vector:
    values = scalar.values[None, :]
    return Vector(scalar.times, (labels,), values, np.ones(values.shape, dtype=bool))


def to_scalar(vector: Vector) -> Scalar:
    only = np.where(vector.present, vector.values, -np.inf).max(axis=0, initial=-np.inf)
    return Scalar(vector.times, np.where(vector.present.sum(axis=0) == 1, only, np.nan))


def absent(vector: Vector, *pairs: str) -> Vector:
    """1 at each step with no series. `pairs` are the result's label names and values in turn."""
    labels = label_set(dict(zip(pairs[::2], pairs[1::2], strict=True)))
    ones = to_vector(Scalar(vector.times, np.ones(len(vector.times))), labels)
    return ones.where(~np.any(vector.present, axis=0))
