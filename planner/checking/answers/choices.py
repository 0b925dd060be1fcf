"""Doubt through `topk`, `bottomk` and `limitk`: which series are chosen whatever the ties."""

from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.arrays import Floats
from planner.checking.answers.bounded import Bounded
from planner.runtime.labels import group_of
from planner.runtime.segments import keyed

CHOICES = frozenset({"topk", "bottomk", "limitk"})


def bound_choice(operator: op.Aggregate, k: Floats, values: Bounded) -> Bounded:
    vector, cells = values.vector, values.cells
    if operator.name == "limitk":
        order = sorted(range(len(vector.labels)), key=vector.labels.__getitem__)
        best = worst = np.argsort(order)[:, None] + np.zeros(vector.present.shape)
    elif operator.name == "topk":
        best, worst = -cells.high, -cells.low
    else:
        best, worst = cells.low, cells.high
    # NaN comes last. To let it tie with the last infinity allows more, and never less.
    best, worst = (np.where(np.isnan(each), np.inf, each) for each in (best, worst))

    segments, rows, steps = keyed(vector, [group_of(e, operator.grouping) for e in vector.labels])
    surely_ahead, maybe_ahead = np.zeros(best.shape), np.zeros(best.shape)
    for lo, hi in zip(segments.lo.tolist(), segments.hi.tolist(), strict=True):
        group = rows[lo:hi], steps[lo:hi]
        sure = np.sort(worst[group][~cells.doubt[group]])
        surely_ahead[group] = np.searchsorted(sure, best[group], "left")
        maybe_ahead[group] = np.searchsorted(np.sort(best[group]), worst[group], "right") - 1
    chosen = Bounded.of(vector, replace(cells, doubt=cells.doubt | (maybe_ahead >= np.trunc(k))))
    return chosen.moved(chosen.vector.where(surely_ahead < np.trunc(k)))
