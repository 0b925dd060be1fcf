"""No plan is cheaper than a bound that a second solver proves."""

from fuzz.relations.comparison import violation
from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.trial import Trial
from planner.optimizer.selection.lower_bound import lower_bound


def _check(trial: Trial) -> Outcome | None:
    run = trial.original
    if run.selected is None:
        return None
    bound = lower_bound(run.space, run.cost)
    if run.cost and not bound:
        return Outcome(Verdict.INCONCLUSIVE, "the program is too large for a bound")
    if not trial.exceeds(bound, run.cost):
        return HOLDS
    detail = f"The selected plan costs {run.cost:.6g}, and no plan can cost under {bound:.6g}."
    return violation("the bound exceeds the selected cost", detail, {"original": run})


LOWER_BOUND = Relation(
    "lower-bound", "The bound from SCS's duals never exceeds the selected cost.", _check
)
