"""What the search believes that it paid is what the plan costs."""

from math import isclose

from fuzz.relations.comparison import violation
from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.trial import Trial
from planner.errors import InvariantError
from planner.optimizer.cost.plan_cost import plan_cost

_REASON = "the objective is not plan_cost"


def _check(trial: Trial) -> Outcome | None:
    try:
        run = trial.original
    except InvariantError as error:
        # Stage 3 checks this too, and then gives no plan to look at.
        if "plan_cost" not in error.problem:
            raise
        return Outcome(Verdict.VIOLATED, _REASON, str(error), {"original": trial.case.workload})
    if run.selected is None:
        return None
    objective, cost = run.selected.found.objective, plan_cost(run.selected.plan)
    if isclose(objective, cost, rel_tol=1e-9):
        return HOLDS
    detail = f"The objective is {objective!r}, and plan_cost is {cost!r}."
    return violation(_REASON, detail, {"original": run})


OBJECTIVE_IS_PLAN_COST = Relation(
    "objective-is-plan-cost", "The search's objective is the selected plan's `plan_cost`.", _check
)
