"""Hydra on NumPy. `planner.sketches.hydra` describes it, and its parameter.

A cell's key is half a hash of a group and a value, and half a tag that says which group's it is.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.arrays import Floats, Ints
from planner.functions.frequency import Frequency
from planner.runtime.labels import Labels
from planner.runtime.states.frequency import Mergeable
from planner.runtime.states.hashing import Words, digests, mixed
from planner.runtime.states.univmon import Terms, UnivMon, entropies
from planner.sketches.hydra import CELL_WIDTH, CELL_WORDS, GROUP_WORDS, HYDRA, ROWS

_TAG = np.uint64(2**32 - 1)
_CELL_WIDTH = int(CELL_WIDTH)


@dataclass(frozen=True, slots=True, eq=False)
class Hydra(Mergeable):
    width: int
    totals: Mapping[Labels, int]
    """How many values each group has."""
    cells: Mapping[int, UnivMon]
    """Those that any group hashes to, numbered row by row."""

    @classmethod
    def build(cls, width: int, groups: Sequence[Labels], owners: Ints, identities: Words) -> Self:
        """`owners` has the place in `groups` of each value's group. No group is without one."""
        places, tags = _places(groups, width)
        hashes, cells = mixed(identities), {}
        for place, tag in zip(places, tags, strict=True):
            keys = mixed(hashes, tag[owners]) & ~_TAG | tag[owners]
            for cell, members in _by_cell(place[owners]):
                cells[cell] = UnivMon.of_keys(_CELL_WIDTH, keys[members])
        return cls(width, dict(zip(groups, np.bincount(owners).tolist(), strict=True)), cells)

    @classmethod
    def merge(cls, parameter: int, parts: Sequence[Self]) -> Self:
        totals: Counter[Labels] = Counter()
        cells = defaultdict(list)
        for part in parts:
            totals.update(part.totals)
            for cell, sketch in part.cells.items():
                cells[cell].append(sketch)
        merged = {cell: UnivMon.merge(_CELL_WIDTH, each) for cell, each in cells.items()}
        return cls(parameter, totals, merged)

    @property
    def nbytes(self) -> int:
        words = GROUP_WORDS * len(self.totals) + CELL_WORDS * len(self.cells)
        return HYDRA.item_bytes * words + sum(each.nbytes for each in self.cells.values())

    def estimates(self, statistic: Frequency) -> Floats:
        """For each group, in the order of `totals`."""
        totals = np.fromiter(self.totals.values(), dtype=np.int64)
        places, tags = _places(list(self.totals), self.width)
        found = np.empty(places.shape)
        for row, place in enumerate(places):
            for cell, members in _by_cell(place):
                own, which = np.unique(tags[row, members], return_inverse=True)
                together = np.bincount(which, totals[members]).astype(np.int64)
                found[row, members] = _read(self.cells[cell], statistic, own, together)[which]
        medians: Floats = np.median(found, axis=0)
        return medians


def _places(groups: Sequence[Labels], width: int) -> tuple[Ints, Words]:
    """For each row and group, the cell and the tag."""
    bits = digests(groups, ROWS).T
    return (bits >> 32) % width + np.arange(ROWS)[:, None] * width, bits.view(np.uint64) & _TAG


def _by_cell(cells: Ints) -> list[tuple[int, Ints]]:
    order = np.argsort(cells, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    return [(int(cells[run[0]]), run) for run in runs]


def _read(cell: UnivMon, statistic: Frequency, tags: Words, totals: Ints) -> Floats:
    """The statistic for each of the cell's tags, which are in order, kept to what is possible."""
    terms: Terms = cell.table() if statistic is Frequency.DISTINCT else cell.terms()
    owners = np.searchsorted(tags, terms.keys & _TAG)
    match statistic:
        case Frequency.DISTINCT:
            return np.clip(np.bincount(owners, terms.weights, len(tags)), 1, totals)
        case Frequency.L2:
            # Each value adds 1 for itself, which leaves only the repeats to be estimated.
            repeats = terms.weights * terms.counts * (terms.counts - 1)
            squares = totals + np.maximum(np.bincount(owners, repeats, len(tags)), 0)
            return np.minimum(np.sqrt(squares), totals)
        case Frequency.ENTROPY:
            return entropies(terms, owners, totals)
