"""The selected plan runs beside the baseline, on the case's data."""

from fuzz.relations.comparison import violation
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import breach
from fuzz.relations.trial import Run, Trial


def answers_agree(trial: Trial, name: str, run: Run) -> Outcome | None:
    if run.plan is None:
        return None
    if wrong := breach(run.plan, trial.case.data):
        return violation("an answer is wrong", wrong, {name: run})
    return HOLDS


def _check(trial: Trial) -> Outcome | None:
    return answers_agree(trial, "original", trial.original)


SAME_ANSWERS = Relation(
    "same-answers", "The selected plan gives the baseline's answers, within its guarantee.", _check
)
