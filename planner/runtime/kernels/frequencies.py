"""Filling sketches of how often each value occurs, and reading them."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Ints, spread
from planner.functions.frequency import Frequency
from planner.ir.plan import Size
from planner.ir.selection import Grouping
from planner.runtime.kernels.top import listed
from planner.runtime.labels import group_of
from planner.runtime.segments import Segments, collect
from planner.runtime.series_index import mapped, numbered
from planner.runtime.states.frequency import Frequencies, FrequencySketch, Mergeable
from planner.runtime.states.hashing import identities
from planner.runtime.states.hll import Hll
from planner.runtime.states.hydra import Hydra
from planner.runtime.states.kmv import Kmv
from planner.runtime.states.univmon import UnivMon
from planner.runtime.values import States, Vector

SKETCHES: dict[str, type[FrequencySketch]] = {"hll": Hll, "kmv": Kmv, "univmon": UnivMon}
"""The families that have a sketch for each series or group."""


def tally(
    times: Ints, series: Segments, grouping: Grouping | None, key: Grouping | None, size: Size
) -> States:
    """A sketch for each group, or else each series, and step. With a `key`, it is a Hydra."""
    groups = mapped(series.labels, group_of, grouping) if grouping else series.labels
    labels, group = numbered(groups)
    members = collect(series.present, group, len(labels))
    cells = series.present.cumsum().reshape(series.present.shape)[members.rows, members.steps] - 1
    words, parameter = identities(series.values), int(size.parameter)
    keys, key_of = numbered(mapped(series.labels, group_of, key)) if key else ((), group)

    def sketches() -> Iterator[Mergeable]:
        for start, stop in zip(members.lo.tolist(), members.hi.tolist(), strict=True):
            lo, hi = series.lo[cells[start:stop]], series.hi[cells[start:stop]]
            values = words[lo[0] : hi[0]] if len(lo) == 1 else words[spread(lo, hi)]
            if key is None:
                yield SKETCHES[size.family].build(parameter, values)
            else:
                seen, owners = np.unique(key_of[members.rows[start:stop]], return_inverse=True)
                named = [keys[each] for each in seen.tolist()]
                yield Hydra.build(parameter, named, np.repeat(owners, hi - lo), values)

    return States(times, labels, members.present, Frequencies.of(size, sketches()))


def read_frequency(statistic: Frequency, states: States, state: Frequencies) -> Vector:
    """`state` is that of `states`. A Hydra gives a series for each group that it lists."""
    if state.size.family in SKETCHES:
        values = np.array([each.estimate(statistic) for each in state.sketches], dtype=np.float64)
        return Vector.scatter(states.times, states.labels, states.present, values)
    return listed(
        states,
        [group for each in state.sketches for group in each.totals],
        np.concatenate([np.empty(0), *(each.estimates(statistic) for each in state.sketches)]),
        np.array([len(each.totals) for each in state.sketches], dtype=np.int64),
    )
