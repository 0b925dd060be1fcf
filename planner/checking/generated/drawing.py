"""The times and values of one series."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from planner.arrays import Bools, Floats, Ints
from planner.ir.time import MINUTE

_JITTER = 0.04
"""Of an interval. More would stop `rate` from extrapolating to a window's edge."""
_CALM_SAMPLES = 20


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch (after, until] with one sample interval."""

    after: int
    until: int
    interval: int

    @property
    def points(self) -> int:
        return self.until // self.interval - self.after // self.interval


def pieces(stretches: Collection[tuple[int, int]], interval: int, most: int) -> list[Piece]:
    """Cover the stretches, with at most about `most` points in each. Short ones stay dense."""
    found = []
    for after, until in pairwise(sorted({edge for stretch in stretches for edge in stretch})):
        if lengths := [last - first for first, last in stretches if first <= after < last]:
            found.append(Piece(after, until, interval * -(-min(lengths) // (interval * most))))
    return found


def draw_times(
    random: Generator, layout: Sequence[Piece], edges: Ints, portable: bool
) -> tuple[Ints, Ints]:
    """Jittered times, with the interval at each. Some lie on an edge, and some just past one."""
    phase, parts = random.random(), []
    for piece in layout:
        ticks = np.arange(piece.points) + piece.after // piece.interval
        ticks = ticks + phase + random.uniform(0, _JITTER, len(ticks))
        parts.append((ticks * piece.interval).astype(np.int64) + 1)
    times = np.concatenate(parts)
    intervals = np.repeat([each.interval for each in layout], [each.points for each in layout])
    if portable:
        times |= 1
    elif len(times):
        aimed = edges[random.random(len(edges)) < 0.5]
        nearest = np.minimum(np.searchsorted(times, aimed), len(times) - 1)
        times[nearest] = aimed + random.integers(0, 2, len(aimed))
    times, first = np.unique(times, return_index=True)
    return times, intervals[first]


def draw_outages(random: Generator, times: Ints, edges: Ints, kind: int) -> tuple[Bools, Bools]:
    """Which samples exist, and which of those mark the series stale. `kind` cycles through them."""
    kept, stale = np.ones(len(times), dtype=bool), np.zeros(len(times), dtype=bool)
    if len(times) < 2 or not len(edges):
        return kept, stale
    # Near a window's edge, where the answers change.
    time = random.choice(edges) + random.integers(-MINUTE, MINUTE)
    place = int(np.clip(np.searchsorted(times, time), 1, len(times) - 1))
    match kind % 8:
        case 2:
            kept[:place] = False
        case 3:
            kept[place : place + random.integers(2, 6)] = False
        case 4:
            kept[place:] = False
        case 6:
            kept[(times >= times[place]) & (times < times[place] + 7 * MINUTE)] = False
        case 7:
            kept[place + 1 :], stale[place] = False, True
        case _:
            pass
    return kept, stale


def draw_counter(
    random: Generator, intervals: Ints, kept: Bools, buckets: int, portable: bool
) -> Floats:
    """A row for each bucket. They are cumulative, and reset together."""
    count = len(intervals)
    rates = random.lognormal(0, 1.5) * random.dirichlet(np.full(buckets, 2.0))[:, None]
    gains = rates * random.uniform(0.5, 1.5, (buckets, count)) * intervals / 1000
    resets = random.random(count) < random.choice([0, 2, 6]) / max(count, 1)
    resets[-min(count, 200) :] |= random.random(min(count, 200)) < random.choice([0, 0.01])
    start = random.choice([0.0, 1e3, 1e6])
    if portable:
        # Versions differ where a counter is near zero at its first sample after a gap.
        start = 1e3 * intervals.max(initial=0) / 1000
        for back in np.flatnonzero(kept[1:] & ~kept[:-1]).tolist():
            resets[max(0, back - _CALM_SAMPLES) : back + 2] = False
        resets[:_CALM_SAMPLES] = False
    runs = np.split(gains, np.flatnonzero(resets), axis=1)
    totals = [np.cumsum(run, axis=1) for run in runs]
    totals[0] += start * rates
    return np.concatenate(totals, axis=1).cumsum(axis=0)


def draw_gauge(
    random: Generator, count: int, buckets: int, non_negative: bool, portable: bool
) -> Floats:
    """Heavy tails on a drifting level, or a few whole numbers that tie and stay put."""
    if buckets == 1 and random.random() < 0.25:
        levels = random.integers(0 if non_negative else -1, 3, count + 1).astype(np.float64)
        levels += random.random() * portable
        return levels[None, np.cumsum(random.random(count) < 0.1)]
    drift = 1.5 + np.sin(random.uniform(0, 7) + np.linspace(0, random.uniform(1, 20), count))
    values = random.lognormal(0, 2) * drift * random.lognormal(0, 0.7, (buckets, count))
    if buckets > 1 or non_negative or not count:
        return values.cumsum(axis=0)
    return values - float(values.mean()) * random.uniform(0, 2)
