"""How a workload is to be planned."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

MAX_ENUMERATED = 200
"""How many choices a stage document lists by default."""


class Search(StrEnum):
    MILP = "milp"
    EXHAUSTIVE = "exhaustive"


class Stage(StrEnum):
    STAGE0 = "stage0"
    PASS1 = "stage1_pass1"
    PASS2 = "stage1_pass2"
    STAGE2 = "stage2"
    STAGE3 = "stage3"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `planner plan` that affect a plan. `time_limit` is in seconds."""

    only_rules: Sequence[str] | None = None
    disabled_rules: Sequence[str] = ()
    run_until: Stage = Stage.STAGE3
    search: Search = Search.MILP
    time_limit: float = 60.0
    align_phases: bool = False
    ignore_accuracy_guarantees: bool = False
