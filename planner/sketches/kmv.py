"""The k minimum values, or Theta sketch: a distinct count that is exact up to k = 2^lg_k."""

from planner.sketches.distinct import distinct_family, reciprocal_error

_COLLISION = 2.0**-63


def count_error(lg_k: float, failure_probability: float) -> float:
    """The estimate is k over the next smallest hash, and the gaps between hashes are at worst
    exponential. A merge has the hashes that one sketch of all the values would have."""
    return reciprocal_error(2 ** int(lg_k), 1.0, _COLLISION, failure_probability)


KMV = distinct_family(
    "kmv",
    lambda lg_k: f"Kmv(k={2**lg_k})",
    "Estimates a distinct count within a relative error, with high probability, even at a tiny δ.",
    count_error,
    largest=26,
    items=lambda lg_k, seen: min(seen.distinct, 2**lg_k),
    item_bytes=8,
)
