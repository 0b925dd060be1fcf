"""What a relation is, and what a check can say."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fuzz.case import Document
from fuzz.relations.trial import Trial
from fuzz.relations.wrong import WrongAnswer
from planner.ir.plan import Plan


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, slots=True)
class Outcome:
    """`reason` is the same for every case with one cause, so findings are grouped by it."""

    verdict: Verdict
    reason: str = ""
    detail: str = ""
    workloads: Mapping[str, Document] = field(default_factory=dict)
    plans: Mapping[str, Plan] = field(default_factory=dict)
    costlier: str = ""
    """Where a cost is at fault, the name of the workload and the plan that have it."""
    wrong: WrongAnswer | None = None
    """Where an answer is at fault, the run that gave it."""
    compared: int = 0
    """How many results were compared with an oracle's."""
    nonempty: int = 0
    """How many of those had a sample or a row. Two empty results agree, and show little."""
    lacking: Plan | None = None
    """Where a candidate should be on offer whatever it costs, a plan that has it."""


HOLDS = Outcome(Verdict.HOLDS)
NOT_OPTIMAL = Outcome(Verdict.INCONCLUSIVE, "a solve stopped before it was optimal")


@dataclass(frozen=True, slots=True)
class Relation:
    """`check` gives None where the relation's precondition does not hold. That is not a check."""

    name: str
    summary: str
    check: Callable[[Trial], Outcome | None]
    searches: bool = True
    """Whether it needs the selected plan. If not, it also checks near-miss workloads."""
    generators: tuple[str, ...] = ()
    """Those whose cases it takes. With none named, it takes cases that are plain workloads."""
