"""Merging the states of several rows, step by step."""

from collections.abc import Sequence

import numpy as np

from planner.ir.selection import Grouping
from planner.runtime.arrays import number
from planner.runtime.labels import Labels, group_of
from planner.runtime.segments import collect
from planner.runtime.values import States


def regroup(states: States, grouping: Grouping) -> States:
    return _merge_rows([states], [group_of(labels, grouping) for labels in states.labels])


def unite(parts: Sequence[States]) -> States:
    """States with equal labels merge, in the order of the parts."""
    return _merge_rows(parts, [labels for part in parts for labels in part.labels])


def _merge_rows(parts: Sequence[States], keys: Sequence[Labels]) -> States:
    packed = [part.packed() for part in parts]
    present = np.concatenate([part.present for part in parts])
    stacked = States.scatter(parts[0].times, keys, present, type(packed[0]).join(packed))
    labels, group = number(keys)
    members = collect(present, group, len(labels))
    in_order = stacked.state.take(stacked.cells[members.rows, members.steps])
    merged = in_order.merge(members.lo, members.hi)
    return States.scatter(stacked.times, labels, members.present, merged)
