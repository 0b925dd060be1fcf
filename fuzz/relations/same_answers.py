"""The selected plan runs beside the baseline, on the case's data."""

from dataclasses import replace

from fuzz.relations.comparison import violation
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Run, Trial


def answers_agree(trial: Trial, name: str, run: Run) -> Outcome | None:
    if run.plan is None:
        return None
    rehearsal = Rehearsal(run.plan.workload, trial.case.data)
    if wrong := rehearsal.breach(run.plan):
        found = violation("an answer is wrong", wrong, {name: run})
        return replace(found, wrong=rehearsal.wrong(run.plan))
    return HOLDS


def _check(trial: Trial) -> Outcome | None:
    return answers_agree(trial, "original", trial.original)


SAME_ANSWERS = Relation(
    "same-answers", "The selected plan gives the baseline's answers, within its guarantee.", _check
)
