"""The k minimum values, or Theta sketch: a distinct count that is exact up to k = 2^lg_k."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.functions.frequency import Frequency
from planner.ir.target import ErrorKind
from planner.sketches.distinct import reciprocal_error
from planner.sketches.family import Family, listed_sizes
from planner.sketches.frequencies import FrequencySketch
from planner.sketches.hashing import Words

_COLLISION = 2.0**-63


def count_error(lg_k: float, failure_probability: float) -> float:
    """The estimate is k over the next smallest hash, and the gaps between hashes are at worst
    exponential. A merge has the hashes that one sketch of all the values would have."""
    return reciprocal_error(2 ** int(lg_k), 1.0, _COLLISION, failure_probability)


@dataclass(frozen=True, slots=True)
class Kmv(FrequencySketch):
    """DataSketches' Theta sketch. Its parameter is lg_k."""

    image: bytes

    @classmethod
    def build(cls, parameter: float, identities: Words) -> Self:
        from datasketches import update_theta_sketch

        sketch = update_theta_sketch(int(parameter))
        for word in identities.view(np.int64).tolist():
            sketch.update(word)
        sketch.trim()  # It would keep up to twice k, and the bound is for exactly k.
        return cls(sketch.compact().serialize())

    @classmethod
    def merge(cls, parameter: float, parts: Sequence[Self]) -> Self:
        from datasketches import compact_theta_sketch, theta_union

        union = theta_union(int(parameter))
        for part in parts:
            union.update(compact_theta_sketch.deserialize(part.image))
        return cls(union.get_result().serialize())

    @property
    def nbytes(self) -> int:
        return len(self.image)

    def estimate(self, statistic: Frequency) -> float:
        from datasketches import compact_theta_sketch

        return float(round(compact_theta_sketch.deserialize(self.image).get_estimate()))


KMV = Family(
    name="kmv",
    summary="Estimates a distinct count within a relative error, with high probability, "
    "even at a tiny δ.",
    sketch=Kmv,
    parameters=listed_sizes(count_error, range(1, 27)),
    format=lambda size: f"Kmv(k={2 ** int(size.parameter)})",
    metric=ErrorKind.RELATIVE,
    error=count_error,
    bounds="the number of distinct values",
    random=True,
    items=lambda lg_k, seen: min(seen.distinct, 2**lg_k),
    item_bytes=8,
    update_cost=lambda units: units.distinct_update,
)
