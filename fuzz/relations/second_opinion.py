"""Holds the baseline's answers to those of an oracle that reads each query's own text.

Every other relation would pass a fault that a plan and the baseline have in common. The two may
differ by what `--check` allows an exact plan, which is rounding and ties.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import Outcome, Verdict
from fuzz.relations.running import Rehearsal, counted
from fuzz.relations.trial import Trial
from fuzz.relations.wrong import WrongAnswer
from planner import operators as op
from planner.cardinality import Estimator
from planner.checking.answers import QueryCheck
from planner.checking.answers.checker import AnswerChecker
from planner.checking.answers.enclosure import Enclosure
from planner.checking.answers.tolerance import EXACT
from planner.ir.expr import Expr, walk
from planner.ir.selection import Selection
from planner.ir.workload import Query, Workload
from planner.runtime.answer import Answer, Result
from planner.runtime.engine import compile_baseline, run
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame

_TRANSCENDENTAL = re.compile(r"a?(sin|cos|tan)h?|atan2|exp|ln|log\d+|\^")
"""No standard fixes their last digits."""


@dataclass(frozen=True, slots=True)
class Question:
    """One evaluation of one query, and the baseline's answer."""

    query: Query
    frame: Frame
    baseline: Answer
    start: int
    """Of the run."""
    selected: Callable[[Selection, int, int], Samples]
    estimator: Estimator

    def check(self, result: Result) -> QueryCheck:
        """Of a result that is said to be this evaluation's."""
        tolerance = replace(EXACT, recomputed=self._transcendental())

        def selected(_: int, selection: Selection, after: int, until: int) -> Samples:
            return self.selected(selection, after, until)

        checker = AnswerChecker(self.query, tolerance, selected, self.estimator, self.start, ())
        checker.judge(replace(self.baseline, result=result), self.baseline)
        return checker.outcome()

    def enclosure(self) -> Enclosure:
        """It gives the value of each subexpression."""
        return Enclosure(self.frame, self.start, self.selected)

    def _transcendental(self) -> frozenset[Expr]:
        return frozenset(
            expr
            for expr in walk(self.query.expr)
            if isinstance(expr.operator, op.Call) and _TRANSCENDENTAL.fullmatch(expr.operator.name)
        )


def questions(workload: Workload, data: Rehearsal) -> Iterator[Question]:
    """Each query's last evaluation in the rehearsal."""
    select, estimator = cache(data.samples.selected), Estimator.of(workload.facts)
    answers = run(compile_baseline(workload), data.samples, data.start, data.end)
    last = {answer.query: answer for answer in answers}

    def selected(selection: Selection, after: int, until: int) -> Samples:
        return select(selection).between(after, until)

    for query in workload.queries:
        frame = evaluation_frame(query.schedule, last[query.id].time)
        yield Question(query, frame, last[query.id], data.start, selected, estimator)


def second_opinion(
    trial: Trial,
    oracle: str,
    workload: Workload,
    data: Rehearsal,
    ask: Callable[[Question], Iterator[Result]],
    excuse: Callable[[Question], str | None] = lambda _: None,
) -> Outcome | None:
    """`ask` gives nothing for a query that the oracle does not know. `excuse` names a stated
    difference of the oracle's that occurs in this very evaluation, if there is one."""
    checks, excused = [], ""
    for question in questions(workload, data):
        for result in ask(question):
            check = question.check(result)
            if check.breach and (difference := excuse(question)):
                excused = difference
            elif check.breach:
                account = check.breach.replace("the plan", oracle)
                outcome = refuted(
                    trial, f"an answer is not that of {oracle}", f"query {check.query}: {account}"
                )
                plan = compile_baseline(replace(workload, queries=(question.query,))).plan
                expected = replace(question.baseline, result=result)
                wrong = WrongAnswer(plan, data.samples, None, data.start, data.end, expected)
                return replace(outcome, wrong=wrong)
            else:
                checks.append(check)
    if excused:
        return replace(counted(checks), verdict=Verdict.INCONCLUSIVE, reason=excused)
    return counted(checks) if checks else None
