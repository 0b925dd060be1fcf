"""Whichever plan the search might pick is valid, and keeps to what it guarantees."""

from dataclasses import replace

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import Trial
from planner.checking.answers import QueryCheck
from planner.checking.offered import offered_plans
from planner.compile.split import compile_plan
from planner.optimizer.validation.plan import validate_plan

MOST_WORK = 160
"""Nodes, over all the plans of one check. Those of a query that repeats count twice."""
_EVALUATIONS = 3
"""The first fills the stores, the second reads what was kept, and by the third some is dropped."""


def _check(trial: Trial) -> Outcome | None:
    rehearsal, work = Rehearsal(trial.workload, trial.case.data, _EVALUATIONS), 0
    repeats, checks = rehearsal.end > rehearsal.start, list[QueryCheck]()
    for number, plan in enumerate(offered_plans(trial.space, trial.case.choices)):
        for problem in validate_plan(plan):
            return refuted(trial, "a plan on offer is invalid", problem, plan)
        checks += rehearsal.run(compile_plan(plan), stretches=4 if number % 3 == 2 else 1)
        if wrong := first_breach(checks):
            found = refuted(trial, "a plan on offer gives a wrong answer", wrong, plan)
            return replace(found, wrong=rehearsal.wrong(plan))
        if (work := work + len(plan.nodes) * (2 if repeats else 1)) > MOST_WORK:
            break
    return counted(checks) if checks else None


ANY_PLAN = Relation(
    "any-plan", "So do plans that are on offer and were not selected.", _check, searches=False
)
