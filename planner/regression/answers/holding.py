"""Holds a case to its stated answers: the baseline first, and then every plan on offer."""

from collections.abc import Iterator
from itertools import chain

from planner.checking.answers import check
from planner.checking.offered import offered_plans
from planner.compile.split import compile_plan, require_bundled
from planner.importers import Expectation
from planner.ir.plan import Plan
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.pipeline import PlanResult
from planner.regression.answers.data import read_data
from planner.regression.answers.stated import difference, read_answer
from planner.runtime.engine import run_baseline
from planner.runtime.labels import format_time


def wrong_answers(expect: Expectation, planning: PlanResult) -> Iterator[str]:
    """A line for each answer that the baseline gets wrong, and for the first plan that is wrong.

    A wrong candidate is a fault even while it is too costly to be selected.
    """
    if expect.data is None:
        return
    workload = planning.workload
    require_bundled(workload)
    data = read_data(expect.data, workload.facts.tables)
    stated = list(map(read_answer, expect.answers))
    times = [answer.time for answer in stated]
    start, end = min(times) if data.start is None else data.start, max(times)
    results = {
        (answer.query, answer.time): answer.result
        for answer in run_baseline(workload, data.samples, start, end, data.tables)
    }
    for answer in stated:
        when = f"{answer.query} at {format_time(answer.time)}"
        if (answer.query, answer.time) not in results:
            raise answer.entry.error(
                f"there is no evaluation of {when}, in a run that starts at {format_time(start)}"
            )
        if found := difference(answer, results[answer.query, answer.time]):
            yield f"answers: {when}, computed as written: {found}"

    for name, plan in _plans(planning):
        checks = check(compile_plan(plan), data.samples, start, end, data.tables)
        for failed in (outcome for outcome in checks if outcome.breached):
            yield f"answers: {name} is wrong for {failed.query}: {failed.breach}"
            return


def _plans(planning: PlanResult) -> Iterator[tuple[str, Plan]]:
    assert planning.space
    assert planning.outcome
    origins = {
        candidate.computation: candidate.origin for candidate in planning.memos[-1].candidates()
    }

    def named(plan: Plan) -> tuple[str, Plan]:
        rules = dict.fromkeys(origins[node.computation] for node in plan.nodes)
        rules.pop(AS_WRITTEN, None)
        return f"a plan on offer, by {', '.join(rules)},", plan

    selected = [("the selected plan", planning.plan)] if planning.outcome.selected else []
    return chain(selected, map(named, offered_plans(planning.space)))
