"""How one workload's plan differs between two planners."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

from fuzz.case import Case
from fuzz.comparing.base import Base, Planned
from fuzz.findings.blame.costs import lost_plan
from fuzz.findings.blame.verdicts import Blame
from fuzz.relations import Trial
from planner.errors import InputError
from planner.ir.plan import Plan
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.validation.plan import validate_plan


class Kind(StrEnum):
    LOST = "lost"
    WORSE = "worse"
    BETTER = "better"
    GAINED = "gained"
    REPRICED = "repriced"
    SAME = "same"
    NO_PLAN = "no_plan"
    UNREAD = "unread"
    UNDECIDED = "undecided"

    @property
    def fails(self) -> bool:
        return self in (Kind.LOST, Kind.WORSE)


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    trial: Trial
    before: float
    """Under `witness`'s prices, if there is one. Having no plan costs infinitely much."""
    after: float
    problem: str = ""
    """Why this planner has no plan."""
    witness: Plan | None = None
    """The base's plan, where it is cheaper by this planner's own `plan_cost`."""
    base_rules: frozenset[str] = frozenset()

    @property
    def rise(self) -> float | None:
        """As a share."""
        return self.after / self.before - 1 if 0 < self.before < inf and self.after < inf else None

    def blame(self) -> Blame | None:
        with suppress(Exception):  # The planner may be what is broken.
            if self.witness:
                run = self.trial.original
                # A stored plan does not say which rule made each node.
                unused = self.base_rules - run.rules_selected
                suspects = unused - run.rules_fired or unused
                rule = min(suspects) if len(suspects) == 1 else None
                return lost_plan(self.trial, run, [self.witness], self.before, rule=rule)
        return None


def change_of(case: Case, base: Base, tolerance: float) -> Change:
    """Where the costs differ, both plans are priced here, so a new price is not a worse plan."""
    trial = Trial(case, tolerance=tolerance)
    base.begin(case.workload)
    ours, theirs = _planned(trial), base.planned()

    def change(kind: Kind) -> Change:
        return Change(kind, trial, theirs.cost, ours.cost, ours.problem)

    def equal(first: float, second: float) -> bool:
        return not trial.exceeds(max(first, second), min(first, second))

    if theirs.cost == inf:
        found = Kind.UNREAD if theirs.refused else Kind.GAINED
        return change(Kind.NO_PLAN if ours.cost == inf else found)
    if not (ours.optimal and theirs.optimal):
        return change(Kind.UNDECIDED)
    if equal(ours.cost, theirs.cost):
        return change(Kind.SAME)
    witness = None if ours.refused else _adopted(base.plan(), trial)
    known = plan_cost(witness) if witness else theirs.cost
    if trial.exceeds(ours.cost, known):
        found = Kind.LOST if ours.cost == inf else Kind.WORSE
        return replace(change(found), before=known, witness=witness, base_rules=theirs.rules)
    return change(Kind.BETTER if equal(known, theirs.cost) else Kind.REPRICED)


def _planned(trial: Trial) -> Planned:
    try:
        run = trial.original
    except Exception as error:
        refused = isinstance(error, InputError)
        return Planned(refused=refused, problem=f"{type(error).__name__}: {error}")
    assert run.planning.outcome
    reasons = (why.reason for why in run.planning.outcome.infeasible.values())
    return Planned(run.cost, run.optimal, problem=next(reasons, ""))


def _adopted(plan: Plan | None, trial: Trial) -> Plan | None:
    """The plan under this planner's facts and prices, if it is still valid and accurate."""
    with suppress(Exception):
        if plan and not any(validate_plan(plan := replace(plan, workload=trial.workload))):
            return None if any(v.problem for v in check_accuracy(plan).values()) else plan
    return None
