"""DDSketch on NumPy. Its parameter is the relative accuracy α.

With γ = (1 + α) / (1 - α), bin i counts the magnitudes in (γ^(i-1), γ^i]. A bin's key is i plus a
bias, negated for negative values, and 0 for zero. So the negative store, the zero count and the
positive store are one list, in order of value. Bins are never collapsed.
"""

import math
import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from planner.runtime.arrays import BATCH, Floats, Ints, offsets_of, spread

_BIN = np.dtype([("key", "<i4"), ("count", "<i8")])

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
    return _count(keys, np.ones_like(keys), lo, hi)


def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
    bins, offsets = _open(sketches)
    return _count(bins["key"].astype(np.int64), bins["count"], offsets[lo], offsets[hi])


def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
    width, bias = _mapping(parameter)
    bins, offsets = _open(sketches)
    below = offsets_of(bins["count"])
    keys = bins["key"][np.searchsorted(below, below[offsets[:-1], None] + ranks, "right") - 1]
    magnitude = np.exp((np.abs(keys) - bias) * width + math.log1p(_ROUNDING - parameter))
    estimates: Floats = np.sign(keys) * np.minimum(magnitude, sys.float_info.max)
    return estimates


def _open(sketches: Sequence[bytes]) -> tuple[NDArray[np.void], Ints]:
    sizes = np.fromiter(map(len, sketches), dtype=np.int64, count=len(sketches))
    return np.frombuffer(b"".join(sketches), dtype=_BIN), offsets_of(sizes // _BIN.itemsize)


def _count(keys: Ints, counts: Ints, lo: Ints, hi: Ints) -> list[bytes]:
    """For each range, the total count of each key in it."""
    sketches: list[bytes] = []
    batch = offsets_of(hi - lo)[:-1] // BATCH
    for which in np.split(np.arange(len(lo)), np.flatnonzero(np.diff(batch)) + 1):
        index = spread(lo[which], hi[which])
        owners = np.repeat(np.arange(len(which)), hi[which] - lo[which])
        order = np.argsort((owners << 32) + keys[index])
        index = index[order]
        fresh = np.flatnonzero(np.diff((owners << 32) + keys[index], prepend=-(1 << 32)))
        bins = np.empty(len(fresh), dtype=_BIN)
        bins["key"], bins["count"] = keys[index[fresh]], np.add.reduceat(counts[index], fresh)
        edges = offsets_of(np.bincount(owners[fresh], minlength=len(which))) * _BIN.itemsize
        packed = bins.tobytes()
        sketches += [packed[start:stop] for start, stop in pairwise(edges.tolist())]
    return sketches
