"""Runs plans on a case's data, beside the baseline."""

from itertools import islice

from fuzz.case import Recipe
from fuzz.relations.rows import tables_for
from fuzz.relations.samples import samples_for
from fuzz.relations.wrong import WrongAnswer
from planner.checking.answers import QueryCheck, check
from planner.compile.split import compile_plan
from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.runtime.timeline import evaluation_times

_EVALUATIONS = 6
"""Of the fastest query. The later ones read what the earlier ones kept."""


class Rehearsal:
    """Data for a workload, on which plans for any of its queries can run."""

    def __init__(self, workload: Workload, recipe: Recipe, evaluations: int = _EVALUATIONS) -> None:
        self.start, self.end = recipe.start, _end_of_run(workload, recipe.start, evaluations)
        self.samples = samples_for(workload, recipe, self.end)
        self.tables = tables_for(workload, recipe, self.end)

    def checks(self, plan: Plan) -> list[QueryCheck]:
        return check(compile_plan(plan), self.samples, self.start, self.end, self.tables)

    def breach(self, plan: Plan) -> str | None:
        """An account of the first answer that is wrong, or is outside its guarantee."""
        wrong = (check for check in self.checks(plan) if check.breached)
        return next((f"query {check.query}: {check.breach}" for check in wrong), None)

    def wrong(self, plan: Plan) -> WrongAnswer:
        """For the outcome of a plan that has a breach."""
        return WrongAnswer(plan, self.samples, self.tables, self.start, self.end)


def _end_of_run(workload: Workload, start: int, evaluations: int) -> int:
    """A run lasts until every query has been evaluated."""
    due = [
        list(islice(evaluation_times(query.schedule, start, 2**62), evaluations))
        for query in workload.queries
    ]
    repeats = min((times[-1] for times in due if len(times) > 1), default=start)
    return max(repeats, *(times[0] for times in due))


def breach(plan: Plan, recipe: Recipe) -> str | None:
    return Rehearsal(plan.workload, recipe).breach(plan)
