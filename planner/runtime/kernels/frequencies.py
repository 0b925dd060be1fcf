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
from planner.runtime.values import States, Vector
from planner.sketches.frequencies import Frequencies, FrequencySketch, GroupedSketch, Mergeable
from planner.sketches.hashing import identities


def tally(
    sketch: type[FrequencySketch | GroupedSketch],
    times: Ints,
    series: Segments,
    grouping: Grouping | None,
    key: Grouping | None,
    size: Size,
) -> States:
    """A sketch for each group, or else each series, and step. A grouped one tells `key`s apart."""
    groups = mapped(series.labels, group_of, grouping) if grouping else series.labels
    labels, group = numbered(groups)
    members = collect(series.present, group, len(labels))
    cells = series.present.cumsum().reshape(series.present.shape)[members.rows, members.steps] - 1
    words, parameter = identities(series.values), size.parameter
    keys, key_of = numbered(mapped(series.labels, group_of, key)) if key else ((), group)

    def sketches() -> Iterator[Mergeable]:
        for start, stop in zip(members.lo.tolist(), members.hi.tolist(), strict=True):
            lo, hi = series.lo[cells[start:stop]], series.hi[cells[start:stop]]
            values = words[lo[0] : hi[0]] if len(lo) == 1 else words[spread(lo, hi)]
            if issubclass(sketch, FrequencySketch):
                yield sketch.build(parameter, values)
            else:
                seen, owners = np.unique(key_of[members.rows[start:stop]], return_inverse=True)
                named = [keys[place] for place in seen.tolist()]
                yield sketch.build(parameter, named, np.repeat(owners, hi - lo), values)

    return States(times, labels, members.present, Frequencies.of(size, sketches()))


def read_frequency(
    statistic: Frequency, states: States, state: Frequencies, *, grouped: bool
) -> Vector:
    """`state` is that of `states`. A grouped sketch gives a series for each group that it lists."""
    if not grouped:
        values = np.array([sketch.estimate(statistic) for sketch in state.sketches], dtype=float)
        return Vector.scatter(states.times, states.labels, states.present, values)
    found = [sketch.estimates(statistic) for sketch in state.sketches]
    return listed(
        states,
        [group for groups in found for group in groups],
        np.array([value for groups in found for value in groups.values()], dtype=float),
        np.array([len(groups) for groups in found], dtype=np.int64),
    )
