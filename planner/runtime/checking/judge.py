"""Pairs a plan's answers with the baseline's, and has each query's referee judge them."""

from collections.abc import Iterable
from functools import cache
from itertools import zip_longest

import numpy as np

from planner.accuracy.check import check_accuracy
from planner.cardinality import Estimator
from planner.compile.split import CompiledPlan
from planner.ir import operators as op
from planner.ir.expr import walk
from planner.ir.plan import Plan
from planner.ir.selection import Selection
from planner.runtime.answer import Answer
from planner.runtime.checking.outcome import QueryCheck
from planner.runtime.checking.referee import Referee
from planner.runtime.checking.standard import contradictions, standard_of
from planner.runtime.engine import run, run_baseline
from planner.runtime.labels import selects
from planner.runtime.samples import Samples


def check(compiled: CompiledPlan, samples: Samples, start: int, end: int) -> list[QueryCheck]:
    """Run the plan and the baseline, and compare them, in the order of the workload's queries."""
    return judge(compiled.plan, run(compiled, samples, start, end), samples, start, end)


def judge(
    plan: Plan, answers: Iterable[Answer], samples: Samples, start: int, end: int
) -> list[QueryCheck]:
    """As `check`, for answers that are said to be the plan's."""
    estimator, verdicts = Estimator(plan.workload.facts), check_accuracy(plan)

    @cache
    def select(selection: Selection) -> Samples:
        return samples.only(np.array([selects(selection, e) for e in samples.labels], dtype=bool))

    referees = {}
    for query in plan.workload.queries:
        selected = {
            expr: select(expr.operator.selection)
            for expr in walk(query.expr)
            if isinstance(expr.operator, op.Scan)
        }
        verdict = verdicts[query.id]
        notes = list(dict.fromkeys(contradictions(selected, estimator)))
        if verdict.guarantee is None:
            notes.append(f"held to exact answers, as it has no guarantee: {verdict.problem}")
        standard = standard_of(plan, query, verdict, estimator)
        referees[query.id] = Referee(query, standard, selected, estimator, start, notes)

    # Both come in order of time, so few answers wait for their match.
    waiting: tuple[dict[tuple[str, int], Answer], ...] = ({}, {})
    for pair in zip_longest(answers, run_baseline(plan.workload, samples, start, end)):
        for side, answer in enumerate(pair):
            if answer is None:
                continue
            key = answer.query, answer.time
            if key in waiting[side]:
                referees[answer.query].breach(answer.time, "the plan answers twice")
            waiting[side][key] = answer
            if all(key in each for each in waiting):
                referees[answer.query].judge(waiting[0].pop(key), waiting[1].pop(key))
    problems = "the plan answers, but the query is not due", "the plan gives no answer"
    for unmatched, problem in zip(waiting, problems, strict=True):
        for query_id, time in unmatched:
            referees[query_id].breach(time, problem)
    return [each.outcome() for each in referees.values()]
