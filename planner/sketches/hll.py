"""HyperLogLog: a distinct count within a relative error, in a byte for each of 2^lg_k registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Self

import numpy as np

from planner.functions.frequency import Frequency
from planner.ir.target import ErrorKind
from planner.sketches.distinct import reciprocal_error
from planner.sketches.family import Contents, Family, listed_sizes
from planner.sketches.frequencies import FrequencySketch
from planner.sketches.hashing import Words

DEVIATION = sqrt(3 * log(2) - 1)
"""Of 2^-register, over its mean: HyperLogLog's well-known 1.04."""
COLLISION = 2**-26 / 3
"""A small sketch lists coupons: 26 bits of a value's hash, and the leading zeros of other bits."""
_REGISTERS_IN_ITEM = 4
"""They take the room of one coupon."""
_MOST_COUPONS = 3 / 32
"""For each register. Past that, DataSketches turns the list into registers."""


def count_error(lg_k: float, failure_probability: float) -> float:
    """A merge has the registers that one sketch of all the values would have, and so this error.
    A sketch that was never merged is read by a better estimator, which earns no discount."""
    return reciprocal_error(2 ** int(lg_k), DEVIATION, COLLISION, failure_probability)


def _items(lg_k: float, seen: Contents) -> float:
    registers: float = 2**lg_k
    listed = seen.distinct <= _MOST_COUPONS * registers
    return seen.distinct if listed else registers / _REGISTERS_IN_ITEM


@dataclass(frozen=True, slots=True)
class Hll(FrequencySketch):
    """From DataSketches, with a byte for each register. Its parameter is lg_k."""

    image: bytes

    @classmethod
    def build(cls, parameter: float, identities: Words) -> Self:
        from datasketches import hll_sketch, tgt_hll_type

        sketch = hll_sketch(int(parameter), tgt_hll_type.HLL_8)
        for word in identities.view(np.int64).tolist():
            sketch.update(word)
        return cls(sketch.serialize_compact())

    @classmethod
    def merge(cls, parameter: float, parts: Sequence[Self]) -> Self:
        from datasketches import hll_sketch, hll_union, tgt_hll_type

        union = hll_union(int(parameter))
        for part in parts:
            union.update(hll_sketch.deserialize(part.image))
        return cls(union.get_result(tgt_hll_type.HLL_8).serialize_compact())

    @property
    def nbytes(self) -> int:
        return len(self.image)

    def estimate(self, statistic: Frequency) -> float:
        from datasketches import hll_sketch

        return float(round(hll_sketch.deserialize(self.image).get_estimate()))


HLL = Family(
    name="hll",
    summary="Estimates a distinct count within a relative error, with high probability, "
    "in few bytes.",
    sketch=Hll,
    parameters=listed_sizes(count_error, range(1, 22)),
    format=lambda size: f"Hll(lg_k={size.parameter:g})",
    metric=ErrorKind.RELATIVE,
    error=count_error,
    bounds="the number of distinct values",
    random=True,
    items=_items,
    item_bytes=4,
    update_cost=lambda units: units.distinct_update,
)
