"""How a workload is to be planned."""

from enum import StrEnum

MAX_ENUMERATED = 200
"""How many choices a stage document lists by default."""
TIME_LIMIT = 60.0
"""For planning one workload, in seconds, by default."""


class Search(StrEnum):
    MILP = "milp"
    EXHAUSTIVE = "exhaustive"


class Stage(StrEnum):
    STAGE0 = "stage0"
    PASS1 = "stage1_pass1"
    PASS2 = "stage1_pass2"
    STAGE2 = "stage2"
    STAGE3 = "stage3"
