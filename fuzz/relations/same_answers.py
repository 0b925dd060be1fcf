"""The selected plan runs beside the baseline, on the case's data."""

from dataclasses import replace

from fuzz.relations.comparison import violation
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import Run, Trial


def answers_agree(trial: Trial, name: str, run: Run) -> Outcome | None:
    if run.plan is None:
        return None
    rehearsal = Rehearsal(run.plan.workload, trial.case.data)
    if wrong := first_breach(checks := rehearsal.checks(run.plan)):
        found = violation("an answer is wrong", wrong, {name: run})
        return replace(found, wrong=rehearsal.wrong(run.plan))
    return counted(checks)


def _check(trial: Trial) -> Outcome | None:
    return answers_agree(trial, "original", trial.original)


SAME_ANSWERS = Relation(
    "same-answers", "The selected plan gives the baseline's answers, within its guarantee.", _check
)
