"""A wrong answer as a test: the data that it needs, and the answers that are right."""

from dataclasses import replace

import numpy as np

from fuzz.relations.wrong import WrongAnswer
from planner.compile.split import compile_plan
from planner.regression.answers.stated import write_answer
from planner.runtime.answer import Answer
from planner.runtime.engine import run, run_baseline


def with_less_data(wrong: WrongAnswer) -> WrongAnswer:
    """Without the series that it does not need. An oracle's answer holds only for all of them."""
    if wrong.expected:
        return wrong
    step = len(wrong.samples.labels)
    while step := step // 2:
        for first in reversed(range(0, len(wrong.samples.labels), step)):
            rows = np.arange(len(wrong.samples.labels))
            kept = (rows < first) | (rows >= first + step)
            fewer = replace(wrong, samples=wrong.samples.only(kept))
            wrong = fewer if fewer.query_unlike_baseline() else wrong
    return wrong


def right_answers(wrong: WrongAnswer) -> list[Answer]:
    """The oracle's. Or else the baseline's: the first that the plan does not give, and the last,
    so that a test runs for as long."""
    if wrong.expected:
        return [wrong.expected]
    query, data = (
        wrong.query_unlike_baseline(),
        (wrong.samples, wrong.start, wrong.end, wrong.tables),
    )
    given = [write_answer(answer) for answer in run(compile_plan(wrong.plan), *data)]
    right = [answer for answer in run_baseline(wrong.plan.workload, *data) if answer.query == query]
    return [*[answer for answer in right[:-1] if write_answer(answer) not in given][:1], right[-1]]
