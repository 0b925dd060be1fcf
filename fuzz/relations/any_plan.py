"""Whichever plan the search might pick is valid, and keeps to what it guarantees."""

from dataclasses import replace

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner.checking.offered import offered_plans
from planner.optimizer.validation.plan import validate_plan

MOST_WORK = 160
"""Nodes times evaluations, over all the plans of one check."""
_EVALUATIONS = 2


def _check(trial: Trial) -> Outcome | None:
    rehearsal, work = Rehearsal(trial.workload, trial.case.data, _EVALUATIONS), 0
    for plan in offered_plans(trial.space, trial.case.choices):
        for problem in validate_plan(plan):
            return refuted(trial, "a plan on offer is invalid", problem, plan)
        if wrong := rehearsal.breach(plan):
            found = refuted(trial, "a plan on offer gives a wrong answer", wrong, plan)
            return replace(found, wrong=rehearsal.wrong(plan))
        work += len(plan.nodes) * (1 if rehearsal.end == trial.case.data.start else _EVALUATIONS)
        if work > MOST_WORK:
            break
    return HOLDS if work else None


ANY_PLAN = Relation(
    "any-plan", "So do plans that are on offer and were not selected.", _check, searches=False
)
