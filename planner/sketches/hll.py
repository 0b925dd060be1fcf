"""HyperLogLog: a distinct count within a relative error, in a byte for each of 2^lg_k registers."""

from math import log, sqrt

from planner.sketches.distinct import distinct_family, reciprocal_error
from planner.sketches.family import Contents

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


HLL = distinct_family(
    "hll",
    lambda lg_k: f"Hll(lg_k={lg_k})",
    "Estimates a distinct count within a relative error, with high probability, in few bytes.",
    count_error,
    largest=21,
    items=_items,
    item_bytes=4,
)
