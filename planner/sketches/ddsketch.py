"""DDSketch: quantiles within a relative error, always."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats, Ints, offsets_of
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, Contents, Family
from planner.sketches.quantiles import QuantileSketch
from planner.sketches.sparse import Sparse

ASSUMED_SPREAD = 1e6
"""The ratio of the largest value to the smallest. It sizes the sketch, not its guarantee."""
_ROUNDING = 1e-12
"""Taken off α, so that rounding cannot carry a value on the edge of a bin past the guarantee."""


def _items(alpha: float, seen: Contents) -> float:
    """The buckets that are expected to be in use, if each is as likely as any other.

    >>> round(_items(0.01, Contents(691, 691)))  # As many values as buckets fill 1 - 1/e of them.
    437
    """
    buckets = math.log(ASSUMED_SPREAD) / math.log((1 + alpha) / (1 - alpha))
    return min(seen.values, buckets * (1 - float((1 - 1 / buckets) ** seen.values)))


def _mapping(accuracy: float) -> tuple[float, int]:
    """ln γ, and the bias that makes the key of the least positive float positive."""
    width = 2 * math.atanh(accuracy - _ROUNDING)
    return width, math.ceil(-math.log(math.ulp(0.0)) / width) + 1


class DDSketch(QuantileSketch):
    """Its parameter is the relative accuracy α.

    With γ = (1 + α) / (1 - α), bin i counts the magnitudes in (γ^(i-1), γ^i]. A bin's key is i plus
    a bias, negated for negative values, and 0 for zero. So the negative store, the zero count and
    the positive store are one list, in order of value. Bins are never collapsed.
    """

    @staticmethod
    def build(parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
        width, bias = _mapping(parameter)
        index = np.ceil(np.log(np.where(values == 0, 1.0, np.abs(values))) / width)
        keys = (np.sign(values) * (index + bias)).astype(np.int64)
        return Sparse.add_up(keys, np.ones_like(keys), lo, hi).pack()

    @staticmethod
    def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
        return Sparse.unpack(sketches, np.int64).merge(lo, hi).pack()

    @staticmethod
    def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
        width, bias = _mapping(parameter)
        bins, counts, offsets = Sparse.unpack(sketches, np.int64)
        below = offsets_of(counts)
        keys = bins[np.searchsorted(below, below[offsets[:-1], None] + ranks, "right") - 1]
        magnitude = np.exp((np.abs(keys) - bias) * width + math.log1p(_ROUNDING - parameter))
        estimates: Floats = np.sign(keys) * np.minimum(magnitude, sys.float_info.max)
        return estimates


DDSKETCH = Family(
    name="ddsketch",
    summary="Estimates quantiles of non-negative values within a relative error, always.",
    sketch=DDSketch,
    parameters=LISTED_ERRORS,
    format=lambda size: f"DDSketch(alpha={size.parameter:g})",
    metric=ErrorKind.RELATIVE,
    error=lambda alpha, _: alpha,
    bounds="the value, against Prometheus's interpolated quantile",
    random=False,
    # Between a negative and a positive order statistic the true quantile can be as near zero as
    # it likes, so no relative bound survives the interpolation.
    needs_non_negative=True,
    items=_items,
    item_bytes=12,
    update_cost=lambda units: units.ddsketch_update,
)
