"""Hydra: one state for all the groups of a query, read by subpopulation. It has no guarantee.

It is a grid of UnivMons. In each row a group hashes to one cell, which counts pairs of a group and
a value, and a group's estimate is the median over the rows of what its own pairs give. The state
also lists its groups, each with its number of values. The parameter is the width of a row.

The groups of a cell share its room, so one's error depends on how large the others are. No fact
about the data says that, and so no bound on a group's relative error can be defended.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import expm1
from typing import Self

import numpy as np

from planner.arrays import Floats, Ints
from planner.functions.frequency import Frequency
from planner.ir.target import ErrorKind
from planner.sketches.family import Contents, Family
from planner.sketches.frequencies import GroupedSketch
from planner.sketches.hashing import Key, Words, digests, mixed
from planner.sketches.univmon import UNIVMON, Terms, UnivMon, entropies, held

ROWS = 3
CELL_WIDTH = int(UNIVMON.parameters[0])
GROUPS_IN_CELL = 32
"""With more, a group of average size has under 40 of its values in a cell's table."""
CELL_WORDS = 2
"""A cell's place in the grid, and its length."""
GROUP_WORDS = 2
"""A reference to a group's labels, and its number of values."""
_TAG = np.uint64(2**32 - 1)


def _items(width: float, seen: Contents) -> float:
    filled = min(seen.groups, -width * expm1(-seen.groups / width))
    cell = CELL_WORDS + held(CELL_WIDTH, seen.distinct / filled)
    return ROWS * filled * cell + GROUP_WORDS * seen.groups


@dataclass(frozen=True, slots=True, eq=False)
class Hydra(GroupedSketch):
    """A cell's key is half a hash of a group and a value, and half a tag of the group."""

    statistics = tuple(Frequency)

    width: int
    totals: Mapping[Key, int]
    """How many values each group has."""
    cells: Mapping[int, UnivMon]
    """Those that any group hashes to, numbered row by row."""

    @classmethod
    def build(
        cls, parameter: float, groups: Sequence[Key], owners: Ints, identities: Words
    ) -> Self:
        width = int(parameter)
        places, tags = _places(groups, width)
        hashes, cells = mixed(identities), {}
        for place, tag in zip(places, tags, strict=True):
            keys = mixed(hashes, tag[owners]) & ~_TAG | tag[owners]
            for cell, members in _by_cell(place[owners]):
                cells[cell] = UnivMon.of_keys(CELL_WIDTH, keys[members])
        return cls(width, dict(zip(groups, np.bincount(owners).tolist(), strict=True)), cells)

    @classmethod
    def merge(cls, parameter: float, parts: Sequence[Self]) -> Self:
        totals: Counter[Key] = Counter()
        cells = defaultdict(list)
        for part in parts:
            totals.update(part.totals)
            for cell, sketch in part.cells.items():
                cells[cell].append(sketch)
        merged = {cell: UnivMon.merge(CELL_WIDTH, own) for cell, own in cells.items()}
        return cls(int(parameter), totals, merged)

    @property
    def nbytes(self) -> int:
        words = GROUP_WORDS * len(self.totals) + CELL_WORDS * len(self.cells)
        return HYDRA.item_bytes * words + sum(cell.nbytes for cell in self.cells.values())

    def estimates(self, statistic: Frequency) -> Mapping[Key, float]:
        totals = np.fromiter(self.totals.values(), dtype=np.int64)
        places, tags = _places(list(self.totals), self.width)
        found = np.empty(places.shape)
        for row, place in enumerate(places):
            for cell, members in _by_cell(place):
                own, which = np.unique(tags[row, members], return_inverse=True)
                together = np.bincount(which, totals[members]).astype(np.int64)
                found[row, members] = _read(self.cells[cell], statistic, own, together)[which]
        return dict(zip(self.totals, np.median(found, axis=0).tolist(), strict=True))


def _places(groups: Sequence[Key], width: int) -> tuple[Ints, Words]:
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


HYDRA = Family(
    name="hydra",
    summary="Estimates what univmon does for very many groups from one state, with no guarantee.",
    sketch=Hydra,
    parameters=tuple(256 * 4**step for step in range(7)),
    format=lambda size: f"Hydra(width={size.parameter:.0f}, depth={ROWS})",
    metric=ErrorKind.RELATIVE,
    error={},
    bounds="nothing",
    random=True,
    items=_items,
    item_bytes=8,
    update_cost=lambda units: ROWS * units.univmon_update,
    most_groups=lambda width: GROUPS_IN_CELL * width,
)
