"""What a change may cost. It stands alone so that `planner --help` need not load the rest."""

from dataclasses import dataclass
from enum import StrEnum

IGNORE_BELOW = 0.01
WAIVERS = "cost-waivers"
"""The folder of waivers, beside the snapshots."""


class CostBasis(StrEnum):
    PLAN = "plan"
    BASELINE = "baseline"


@dataclass(frozen=True, slots=True)
class Gate:
    """The largest rises that pass, as shares: of a snapshot's cost, and of one query's baseline."""

    metric: CostBasis
    above: float | None
    query_above: float | None
    ignore_below: float = IGNORE_BELOW
    """A query's rise by less than this cost passes, however large a share it is."""
