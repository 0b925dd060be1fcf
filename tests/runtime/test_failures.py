"""An error fails the evaluations that read its step, whatever the plan, and no others."""

import pytest

from planner.runtime.engine import run, run_baseline
from planner.runtime.errors import EvaluationError
from tests.runtime.running import (
    STALE,
    cells,
    compiled_simply,
    every,
    samples_of,
    stretches,
    workload_of,
)

SAMPLES = samples_of(
    {
        "l": dict.fromkeys(range(0, 1000, 10), 1),
        "r i=1": dict.fromkeys(range(0, 1000, 10), 1),
        "r i=2": {300: 1, 310: STALE},
    }
)
CLASH = "sum(l * on() r)"
"""It is ambiguous from 300s until just before 310s, and otherwise 1."""


def failing(answers, query="q0"):
    own = [each for each in answers if each.query == query]
    return [each.time // 1000 for each in own if isinstance(each.result, EvaluationError)]


@pytest.mark.parametrize("raw_retained", [True, False])
@pytest.mark.parametrize(
    ("query", "schedule", "times"),
    [
        (CLASH, every(10, span=200, step=10), range(300, 501, 10)),
        (CLASH, every(10, span=200, step=40), []),
        (f"sum_over_time({CLASH}[200s:10s])", every(10), range(300, 500, 10)),
        (f"sum_over_time({CLASH}[200s:10s])", every(50), range(300, 500, 50)),
        (f"sum_over_time({CLASH}[200s:10s] offset 1m)", every(10), range(360, 560, 10)),
        (
            f"max_over_time(sum_over_time({CLASH}[30s:10s])[200s:20s])",
            every(20),
            range(300, 520, 20),
        ),
        # The step at 300s lies between the windows of the steps at 280s and 320s.
        (f"sum_over_time({CLASH}[20s:10s])", every(40, span=400, step=40), []),
        (f"absent({CLASH}) or vector(1)", every(10, span=200, step=10), range(300, 501, 10)),
    ],
)
def test_exactly_the_readers_of_a_failed_step_fail(query, schedule, times, raw_retained):
    workload = workload_of((query, schedule), raw_retained=raw_retained)
    plan = compiled_simply(workload)
    assert plan.stores
    assert failing(run_baseline(workload, SAMPLES, 0, 900_000)) == list(times)
    assert failing(run(plan, stretches(SAMPLES, 45), 0, 900_000)) == list(times)
    # Starting later, the step is met while the stores catch up.
    assert failing(run(plan, SAMPLES, 400_000, 900_000)) == [t for t in times if t >= 400]


def test_a_wider_reader_does_not_fail_the_query_that_it_shares_with():
    queries = (CLASH, every(10)), (f"sum_over_time({CLASH}[100s:10s])", every(10))
    plan = compiled_simply(workload_of(*queries, ingestion=False, keep_results=False))
    assert plan.plan.readers()[plan.plan.roots["q0"]] == ["q0", "q1"]
    answers = list(run(plan, SAMPLES, 290_000, 420_000))
    assert failing(answers) == [300]
    assert failing(answers, "q1") == list(range(300, 400, 10))
    assert cells(answers[4].result) == {"": 1}


def test_the_steps_beside_a_failed_one_keep_their_values():
    queries = (CLASH, every(10, span=400, step=10)), (CLASH, every(40, span=400, step=40))
    plan = compiled_simply(workload_of(*queries))
    assert len({each.frontier for each in plan.contexts}) == 1
    dense, sparse = run(plan, SAMPLES, 480_000, 480_000)
    assert "duplicate series" in str(dense.result)
    assert sparse.result.values.tolist() == [[1] * 11]


def test_a_pinned_subquery_fails_by_the_steps_that_it_is_pinned_to():
    queries = [(f"sum_over_time({CLASH}[20s:10s] @ {at})", every(300)) for at in (310, 320)]
    answers = list(run(compiled_simply(workload_of(*queries)), SAMPLES, 0, 600_000))
    assert (failing(answers), failing(answers, "q1")) == ([0, 300, 600], [])
