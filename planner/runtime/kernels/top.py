"""Filling top-k sketches, and reading their heaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planner.arrays import Floats, Ints, number
from planner.ir.plan import Size
from planner.ir.selection import Grouping
from planner.runtime.labels import Labels, group_of
from planner.runtime.segments import collect
from planner.runtime.series_index import mapped, numbered, remembered
from planner.runtime.values import States, Vector
from planner.sketches.top_k import TopKSketch


def weigh(
    sketch: type[TopKSketch], weights: Vector, key: Grouping | None, grouping: Grouping, size: Size
) -> States:
    """A sketch for each group and step. The vector's label sets need not be distinct.

    A group may go by labels that the key lacks, so that it can be filtered and then merged.
    """
    keys = mapped(weights.labels, group_of, key) if key else weights.labels
    labels, group = numbered(mapped(weights.labels, group_of, grouping))
    present, lo, hi, rows, steps = collect(weights.present, group, len(labels))
    heaps = sketch.build(
        size, _prepared(keys, sketch, size), rows, weights.values[rows, steps], lo, hi
    )
    return States(weights.times, labels, present, heaps)


@remembered
def _prepared(keys: Sequence[Labels], sketch: type[TopKSketch], size: Size) -> Any:
    return sketch.prepare(size, keys)


def leaders(states: States, k: int) -> Vector:
    """The estimates of each sketch's first k keys. No key is in two groups."""
    heaps = states.state
    assert isinstance(heaps, TopKSketch)
    keys, estimates, offsets = heaps.entries(k)
    return listed(states, keys, estimates, np.diff(offsets))


def listed(states: States, keys: Sequence[Labels], estimates: Floats, counts: Ints) -> Vector:
    """A series for each key. Each state in turn has listed its count of keys and estimates."""
    labels, rows = number(keys)
    steps = np.repeat(np.nonzero(states.present)[1], counts)
    values = np.full((len(labels), len(states.times)), np.nan)
    present = np.zeros(values.shape, dtype=bool)
    values[rows, steps], present[rows, steps] = estimates, True
    return Vector(states.times, labels, values, present)
