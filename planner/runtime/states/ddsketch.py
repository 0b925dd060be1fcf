"""DDSketch on NumPy. Its parameter is the relative accuracy α.

With γ = (1 + α) / (1 - α), bin i counts the magnitudes in (γ^(i-1), γ^i]. A bin's key is i plus a
bias, negated for negative values, and 0 for zero. So the negative store, the zero count and the
positive store are one list, in order of value. Bins are never collapsed.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats, Ints, offsets_of
from planner.runtime.states.sparse import Sparse

_ROUNDING = 1e-12
"""Taken off α, so that rounding cannot carry a value on the edge of a bin past the guarantee."""


def _mapping(accuracy: float) -> tuple[float, int]:
    """ln γ, and the bias that makes the key of the least positive float positive."""
    width = 2 * math.atanh(accuracy - _ROUNDING)
    return width, math.ceil(-math.log(math.ulp(0.0)) / width) + 1


def build(parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
    width, bias = _mapping(parameter)
    index = np.ceil(np.log(np.where(values == 0, 1.0, np.abs(values))) / width)
    keys = (np.sign(values) * (index + bias)).astype(np.int64)
    return Sparse.add_up(keys, np.ones_like(keys), lo, hi).pack()


def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
    return Sparse.unpack(sketches, np.int64).merge(lo, hi).pack()


def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
    width, bias = _mapping(parameter)
    bins, counts, offsets = Sparse.unpack(sketches, np.int64)
    below = offsets_of(counts)
    keys = bins[np.searchsorted(below, below[offsets[:-1], None] + ranks, "right") - 1]
    magnitude = np.exp((np.abs(keys) - bias) * width + math.log1p(_ROUNDING - parameter))
    estimates: Floats = np.sign(keys) * np.minimum(magnitude, sys.float_info.max)
    return estimates
