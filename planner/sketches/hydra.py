"""Hydra: one state for all the groups of a query, read by subpopulation. It has no guarantee.

It is a grid of UnivMons. In each row a group hashes to one cell, which counts pairs of a group and
a value, and a group's estimate is the median over the rows of what its own pairs give. The state
also lists its groups, each with its number of values. The parameter is the width of a row.

The groups of a cell share its room, so one's error depends on how large the others are. No fact
about the data says that, and so no bound on a group's relative error can be defended.
"""

from math import expm1

from planner import operators as op
from planner.analysis.statistics import frequency_of
from planner.ir.selection import ONE_GROUP
from planner.ir.target import ErrorKind
from planner.sketches.family import Contents, Family
from planner.sketches.univmon import UNIVMON, held

ROWS = 3
CELL_WIDTH = UNIVMON.parameters[0]
GROUPS_IN_CELL = 32
"""With more, a group of average size has under 40 of its values in a cell's table."""
CELL_WORDS = 2
"""A cell's place in the grid, and its length."""
GROUP_WORDS = 2
"""A reference to a group's labels, and its number of values."""


def _answers(operator: op.Operator) -> bool:
    is_grouped = isinstance(operator, op.Aggregate) and operator.grouping != ONE_GROUP
    return is_grouped and frequency_of(operator) is not None


def _items(width: float, seen: Contents) -> float:
    filled = min(seen.groups, -width * expm1(-seen.groups / width))
    cell = CELL_WORDS + held(CELL_WIDTH, seen.distinct / filled)
    return ROWS * filled * cell + GROUP_WORDS * seen.groups


HYDRA = Family(
    name="hydra",
    summary="Estimates what univmon does for very many groups from one state, with no guarantee.",
    answers=_answers,
    parameters=tuple(256 * 4**step for step in range(7)),
    spell=lambda size: f"Hydra(width={size.parameter:.0f}, depth={ROWS})",
    metric=ErrorKind.RELATIVE,
    error={},
    bounds="nothing",
    random=True,
    needs_non_negative=False,
    items=_items,
    item_bytes=8,
    update_cost=lambda units: ROWS * units.univmon_update,
    sorts_to_read=False,
    most_groups=lambda width: GROUPS_IN_CELL * width,
)
