"""Merging the states of several rows, step by step."""

from collections.abc import Sequence

import numpy as np

from planner.arrays import Ints, offsets_of
from planner.ir.selection import Grouping
from planner.runtime.labels import Labels, group_of
from planner.runtime.segments import collect
from planner.runtime.series_index import mapped, numbered, united
from planner.runtime.values import States


def regroup(states: States, grouping: Grouping) -> States:
    return _merge_rows([states], *numbered(mapped(states.labels, group_of, grouping)))


def unite(parts: Sequence[States]) -> States:
    """States with equal labels merge, in the order of the parts."""
    labels, rows = united([part.labels for part in parts])
    some = [part for part in parts if part.labels]
    if len(parts[0].times) == 1 and some and all(part.labels == labels for part in some):
        # Side by side, the states of each series are neighbours already.
        joined = States.join(some)
        return joined.merged(parts[0].times)
    return _merge_rows(parts, labels, np.concatenate(rows))


def _merge_rows(parts: Sequence[States], labels: tuple[Labels, ...], group: Ints) -> States:
    """`group` has the place in `labels` of each row of each part."""
    present = np.concatenate([part.present for part in parts])
    stacked = parts[0].state.join([part.state for part in parts])
    members = collect(present, group, len(labels))
    places = offsets_of(present.ravel())[members.rows * present.shape[1] + members.steps]
    merged = stacked.take(places).merge(members.lo, members.hi)
    return States(parts[0].times, labels, members.present, merged)
