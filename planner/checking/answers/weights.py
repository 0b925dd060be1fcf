"""Frequency error: a top-k's values, as shares of their group's total absolute weight."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from planner import operators as op
from planner.checking.answers.bounded import Bounded, Cells, finite_size, on_rows
from planner.checking.answers.enclosure import Enclosure
from planner.checking.answers.trials import Source
from planner.ir.expr import Expr
from planner.ir.reads import Read, below
from planner.runtime.apply import apply
from planner.runtime.labels import group_of
from planner.runtime.values import Vector


@dataclass(frozen=True, slots=True)
class Weight:
    """The true value of one key that a top-k may report."""

    value: float
    total: float
    source: Source

    def error(self, estimate: float) -> float:
        share = np.float64(abs(estimate - self.value)) / self.total
        return np.inf if np.isnan(share) else float(share)


def weights(
    read: Read, enclosure: Enclosure, sketched: Collection[Expr]
) -> tuple[Bounded, list[Weight]]:
    """Every key, with its index among the weights.

    A sketch may stand in for sums beneath the top-k. It then weighs their terms, `sketched`.
    """
    top = read.result.operator
    assert isinstance(top, op.Aggregate)
    sums, unseen = below(read), set(sketched)
    while (unseen := unseen - {sums[-1].result}) and sums[-1].result.inputs:
        sums += below(sums[-1])[-1:]
    terms = enclosure.of(sums.pop())
    # A term that is unknown makes its group's total unknown.
    unknown = terms.table.doubt | (terms.table.radius == np.inf)
    sizes = np.where(unknown, np.inf, finite_size(terms.table.center))
    total = Bounded(terms.places, Cells.exact(sizes)).centers
    for each in reversed(sums):
        total = apply(each.result.operator, [total], enclosure.frame(each))
    total = apply(op.Aggregate("sum", top.grouping), [total], enclosure.frame(read))
    assert isinstance(total, Vector)

    keys = enclosure.of(read)
    vector, cells = keys.vector, keys.cells
    groups = [group_of(labels, top.grouping) for labels in vector.labels]
    totals, _ = on_rows(total, groups)
    # Keys collide in the same way at every step, so a group is one trial for the whole run.
    found = [
        Weight(value, whole, Source(group, 0, 1))
        for group, values, wholes in zip(
            groups, cells.center.tolist(), totals.tolist(), strict=True
        )
        for value, whole in zip(values, wholes, strict=True)
    ]
    numbers = np.arange(len(found), dtype=np.float64).reshape(totals.shape)
    radius = np.where(totals == np.inf, np.inf, 0.0)
    return Bounded.of(vector, replace(cells, center=numbers, radius=radius)), found
