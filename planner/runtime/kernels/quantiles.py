"""Quantiles. In Prometheus's, NaN sorts first, and a rank between two values is interpolated."""

from collections.abc import Callable
from functools import partial

import numpy as np

from planner.arrays import Floats, Ints, blocks, offsets_of
from planner.functions.definition import Quantile
from planner.runtime.segments import Segments

_MAX_OVERLAP = 64
"""Past this many windows to a sample, sorting each window is the slower way."""


def interpolate(phi: Floats, count: Ints, order_statistics: Callable[[Ints], Floats]) -> Floats:
    """The quantile of each set of `count` values, from its values at a row of two ranks."""
    valid = (phi >= 0) & (phi <= 1)
    rank = np.where(valid, phi, 0.0) * (count - 1)
    lower = np.floor(rank).astype(np.int64)
    below, above = order_statistics(np.stack([lower, np.minimum(lower + 1, count - 1)], axis=1)).T
    weight = rank - lower
    return np.where(valid, below * (1 - weight) + above * weight, phi * np.inf)


def read_quantile(
    rank: Quantile, phi: Floats, count: Ints, order_statistics: Callable[[Ints], Floats]
) -> Floats:
    match rank:
        case Quantile.INTERPOLATED:
            return interpolate(phi, count, order_statistics)
        case Quantile.DISCRETE:
            # φ is a decimal, and 0.07 * 100 must not come out above 7.
            place = np.ceil(phi * count * (1 - 2 * np.finfo(np.float64).eps)) - 1
        case Quantile.FLOOR:
            place = np.floor(phi * count)
    places = np.clip(place.astype(np.int64), 0, count - 1)
    return order_statistics(np.stack([places, places], axis=1))[:, 0]


def quantile(segments: Segments, phi: Floats, rank: Quantile = Quantile.INTERPOLATED) -> Floats:
    return read_quantile(rank, phi, segments.hi - segments.lo, order_statistics(segments))


def order_statistics(segments: Segments) -> Callable[[Ints], Floats]:
    values, lo, hi = segments.values, segments.lo, segments.hi
    select = _by_bits if (hi - lo).sum() > _MAX_OVERLAP * len(values) else _by_sorting
    return partial(select, values, lo, hi)


def median_absolute_deviation(segments: Segments) -> Floats:
    deviations = np.empty(len(segments.lo))
    for which, index in blocks(segments.lo, segments.hi):
        rows = segments.values[index]
        deviation = _median(np.abs(rows - _median(rows)[:, None]))
        deviations[which] = np.where(np.isnan(rows).any(axis=1), np.nan, deviation)
    return deviations


def _median(rows: Floats) -> Floats:
    count = np.full(len(rows), rows.shape[1])
    return interpolate(np.full(len(rows), 0.5), count, lambda ranks: _ranked(rows, ranks))


def _ranked(rows: Floats, ranks: Ints) -> Floats:
    # NumPy sorts NaN last, so sort downwards and count from the far end.
    return -np.take_along_axis(np.sort(-rows, axis=1), rows.shape[1] - 1 - ranks, axis=1)


def _by_sorting(values: Floats, lo: Ints, hi: Ints, ranks: Ints) -> Floats:
    found = np.empty(ranks.shape)
    for which, index in blocks(lo, hi):
        found[which] = _ranked(values[index], ranks[which])
    return found


def _by_bits(values: Floats, lo: Ints, hi: Ints, ranks: Ints) -> Floats:
    """Descend a wavelet matrix of the values' places in sorted order, one bit at a time.

    A window costs the logarithm of the number of values, however long it is.
    """
    order = np.argsort(-values)[::-1]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    lo, hi = lo[:, None], hi[:, None]
    for bit in reversed(range((len(values) - 1).bit_length())):
        clear = (places >> bit) & 1 == 0
        before = offsets_of(clear)
        clear_lo, clear_hi = before[lo], before[hi]
        among_clear = ranks < clear_hi - clear_lo
        ranks = np.where(among_clear, ranks, ranks - (clear_hi - clear_lo))
        lo = np.where(among_clear, clear_lo, before[-1] + lo - clear_lo)
        hi = np.where(among_clear, clear_hi, before[-1] + hi - clear_hi)
        places = np.concatenate([places[clear], places[~clear]])
    return values[order[places[np.broadcast_to(lo, ranks.shape)]]]
