"""Runs plans on a case's data, beside the baseline."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from fuzz.case import Recipe
from fuzz.relations.relation import Outcome, Verdict
from fuzz.relations.rows import tables_for
from fuzz.relations.samples import samples_for
from fuzz.relations.wrong import WrongAnswer
from planner.checking.answers import QueryCheck, judge
from planner.compile.split import CompiledPlan, compile_plan
from planner.ir.plan import Plan
from planner.ir.time import MINUTE
from planner.ir.workload import Workload
from planner.runtime.engine import run
from planner.runtime.timeline import evaluation_times

_EVALUATIONS = 6
"""Of the fastest query. The later ones read what the earlier ones kept."""


class Rehearsal:
    """Data for a workload, on which plans for any of its queries can run."""

    def __init__(self, workload: Workload, recipe: Recipe, evaluations: int = _EVALUATIONS) -> None:
        self.start, self.end = recipe.start, _end_of_run(workload, recipe.start, evaluations)
        self._evaluations = evaluations
        self.samples = samples_for(workload, recipe, self.end)
        self.tables = tables_for(workload, recipe, self.end)

    def checks(self, plan: Plan) -> list[QueryCheck]:
        return self.run(compile_plan(plan))

    def run(self, compiled: CompiledPlan, stretches: int = 1) -> list[QueryCheck]:
        """The plan is fed its samples in that many stretches, as a long run is."""
        end = self._end_for(compiled.plan)
        inner = np.linspace(self.start - MINUTE, end, stretches + 1)[1:-1].astype(np.int64)
        edges = pairwise([-(2**62), *inner.tolist(), 2**62])
        data = [self.samples.between(*edge) for edge in edges] if stretches > 1 else self.samples
        answers = run(compiled, data, self.start, end, self.tables)
        return judge(compiled.plan, answers, self.samples, self.start, end, self.tables)

    def breach(self, plan: Plan) -> str | None:
        return first_breach(self.checks(plan))

    def wrong(self, plan: Plan) -> WrongAnswer:
        """For the outcome of a plan that has a breach."""
        return WrongAnswer(plan, self.samples, self.tables, self.start, self._end_for(plan))

    def _end_for(self, plan: Plan) -> int:
        """A plan for a fast query need not run on until a slow one is due."""
        return min(self.end, _end_of_run(plan.workload, self.start, self._evaluations))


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


def first_breach(checks: Iterable[QueryCheck]) -> str | None:
    """An account of the first answer that is wrong, or is outside its guarantee."""
    return next((f"query {own.query}: {own.breach}" for own in checks if own.breached), None)


def counted(checks: Sequence[QueryCheck]) -> Outcome:
    """Of checks that all passed. Two empty results agree, and two errors, which shows little."""
    nonempty = sum(check.compared > 0 for check in checks)
    return Outcome(Verdict.HOLDS, compared=len(checks), nonempty=nonempty)
