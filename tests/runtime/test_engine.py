"""When the engine evaluates, what it computes on the way, and how it takes its data."""

from dataclasses import replace

import pytest

from planner import operators as op
from planner.errors import InputError, InvariantError
from planner.frontend.promql import lower
from planner.functions.accumulators import COUNT
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.selection import Parameter
from planner.runtime import failures
from planner.runtime.engine import Engine, compile_baseline, run, run_baseline
from planner.runtime.errors import EvaluationError
from tests.runtime.running import (
    cells,
    compiled_simply,
    every,
    kinds_of_store,
    samples_of,
    stretches,
    workload_of,
)

CLOCK = samples_of({"m": {second: second for second in range(1000)}})
"""Each sample's value is its time."""


@pytest.fixture
def calls(monkeypatch):
    """Each operator that is applied, with its inputs and its steps."""
    seen, apply = [], failures.apply

    def recording(operator, inputs, frame):
        seen.append((operator, inputs, frame.times.tolist()))
        return apply(operator, inputs, frame)

    monkeypatch.setattr(failures, "apply", recording)
    return seen


def steps_of(calls, kind):
    return [times for operator, _, times in calls if isinstance(operator, kind)]


@pytest.mark.parametrize(
    ("schedule", "times"),
    [
        (every(20, 0), [20_000, 40_000, 60_000]),
        (every(20, 7), [7000, 27_000, 47_000]),
        (every(20, 6), [26_000, 46_000]),
        (every(25, None), [7000, 32_000, 57_000]),
        (every(3600, 100), []),
        (Schedule(), [7000]),
        (Schedule(rate=0.06), [7000, 23_667, 40_333, 57_000]),
    ],
)
def test_evaluation_times(schedule, times):
    answers = list(run_baseline(workload_of(("time()", schedule)), CLOCK, 7000, 60_000))
    assert [each.time for each in answers] == times
    assert [each.result.values.item() for each in answers] == [time / 1000 for time in times]


def test_answers_go_by_time_and_then_by_query():
    workload = workload_of(("m", every(20)), ("m", every(10)), ("-m", every(20)))
    answers = [(a.time // 1000, a.query) for a in run(compiled_simply(workload), CLOCK, 0, 20_000)]
    at_both = ["q0", "q1", "q2"]
    assert answers == [*((0, q) for q in at_both), (10, "q1"), *((20, q) for q in at_both)]


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ("m", [80, 90, 100]),
        ("m @ start()", [80] * 3),
        ("m @ end() offset 1s", [99] * 3),
        ("vector(step())", [10] * 3),
        ("vector(range())", [20] * 3),
    ],
)
def test_a_range_evaluation_ends_at_the_last_multiple_of_its_step(query, values):
    workload = workload_of((query, every(60, None, span=25, step=10)))
    (answer,) = run(compiled_simply(workload), CLOCK, 107_000, 107_000)
    assert answer.result.times.tolist() == [80_000, 90_000, 100_000]
    assert answer.result.values.tolist() == [values]


@pytest.mark.parametrize("query", ["m[1m]", '"text"'])
def test_a_range_evaluation_of_a_range_or_a_string_is_an_error(query):
    (answer,) = run_baseline(workload_of((query, every(60, span=20, step=10))), CLOCK, 0, 0)
    assert isinstance(answer.result, EvaluationError)


def test_panes_of_an_undeclared_phase_lie_at_the_start():
    plan = compiled_simply(
        workload_of(("sum_over_time(m[4s])", every(2, None)), raw_retained=False)
    )
    answers = run(plan, CLOCK, 101_500, 104_000)
    assert [cells(a.result) for a in answers] == [
        {"": sum(range(t - 3, t + 1))} for t in (101, 103)
    ]


def test_a_scalar_can_be_kept():
    plan = compiled_simply(workload_of(("scalar(m)", every(10, span=500, step=10))))
    assert "scalar(m)" in [store.keys.text for store in plan.stores.values()]
    *_, answer = run(plan, CLOCK, 500_000, 900_000)
    assert answer.result.values.tolist() == list(range(400, 901, 10))


def test_a_shared_node_runs_once_for_each_evaluation(calls):
    queries = [(f"{name}(abs(m))", every(10)) for name in ("sum", "max", "min")]
    workload = workload_of(*queries, ingestion=False, keep_results=False)
    list(run(compiled_simply(workload), CLOCK, 10_000, 30_000))
    assert steps_of(calls, op.Function) == [[10_000], [20_000], [30_000]]
    calls.clear()
    list(run_baseline(workload, CLOCK, 10_000, 30_000))
    assert len(steps_of(calls, op.Function)) == 9


def test_a_node_that_feeds_two_stores_computes_each_step_once(calls):
    # The two stores are needed from different times on.
    workload = workload_of(
        ("sum(abs(m))", every(10, span=300, step=10)), ("max(abs(m))", every(10, span=600, step=10))
    )
    plan = compiled_simply(workload)
    assert {"sum(abs(m))", "max(abs(m))"} <= {store.keys.text for store in plan.stores.values()}
    list(run(plan, CLOCK, 700_000, 730_000))
    assert steps_of(calls, op.Function) == [
        list(range(100_000, 700_001, 10_000)),
        [710_000],
        [720_000],
        [730_000],
    ]


def test_a_chain_of_stores_starts_only_as_far_back_as_it_is_read(calls):
    query = "sum_over_time(sum(count_over_time(m[30s]))[200s:10s] offset 50s)"
    plan = compiled_simply(workload_of((query, every(10)), raw_retained=False))
    assert len(plan.stores) > 1
    (answer,) = run(plan, CLOCK, 900_000, 900_000)
    assert cells(answer.result) == {"": 20 * 30}
    # The oldest step is at 660s, and its window is (630s, 660s].
    panes = [(ins[0], times) for operator, ins, times in calls if operator == op.Panes(COUNT)]
    assert [(samples.times.min(), samples.times.max()) for samples, _ in panes] == [
        (631_000, 900_000)
    ]


def test_narrow_panes_are_built_in_bounded_chunks_that_see_nothing_later(calls):
    plan = compiled_simply(
        workload_of(("count_over_time(m[200002ms])", every(10)), raw_retained=False)
    )
    assert [store.layout.step for store in plan.stores.values()] == [2]
    (answer,) = run(plan, CLOCK, 900_000, 900_000)
    assert cells(answer.result) == {"": 201}
    chunks = steps_of(calls, op.Panes)
    assert sum(map(len, chunks)) == 100_001
    assert 1 < len(chunks) < 10
    for operator, inputs, times in calls:
        assert not isinstance(operator, op.Panes) or (inputs[0].times <= times[-1]).all()


@pytest.mark.parametrize(
    "query", [("rate(m[1m])", every(10)), ("sum(rate(m[1m]))", every(7, span=600, step=10))]
)
def test_a_retention_that_is_too_short_is_loud(query):
    plan = compiled_simply(workload_of(query, raw_retained=False))
    for index, store in plan.stores.items():
        short = replace(store, retention=store.retention - store.layout.step)
        with pytest.raises(InvariantError, match=f"node {index} keeps"):
            list(run(replace(plan, stores={**plan.stores, index: short}), CLOCK, 700_000, 800_000))


def test_query_time_cannot_read_raw_data_that_is_not_retained():
    workload = workload_of(("m", every(10)), raw_retained=False)
    baseline = compile_baseline(workload)
    with pytest.raises(InvariantError, match="not retained"):
        Engine(replace(baseline, plan=replace(baseline.plan, workload=workload)), 0, 0)


@pytest.mark.parametrize(
    ("query", "ready_at", "value"),
    [("m", 100, 100), ("m offset -30s", 130, 130), ("m @ 400", 400, 400), ("m @ 5", 100, 5)],
)
def test_an_evaluation_waits_for_its_data_and_no_longer(query, ready_at, value):
    workload = workload_of((query, every(100)), ("sum_over_time(m[200s])", every(100)))
    engine = Engine(compiled_simply(workload), 100_000, 100_000)
    engine.feed(CLOCK.between(-1, ready_at * 1000 - 1))
    assert not list(engine.answers())
    engine.feed(CLOCK.between(ready_at * 1000 - 1, ready_at * 1000))
    assert [cells(each.result) for each in engine.answers()] == [{"m": value}, {"": 5050}]


def test_evaluations_go_on_after_the_data_ends():
    plan = compiled_simply(workload_of(("m", every(200)), raw_retained=False))
    answers = run(plan, stretches(CLOCK, 33), 1_000_000, 1_400_000)
    assert [cells(each.result) for each in answers] == [{"m": 999}, {"m": 999}, {}]
    assert [cells(each.result) for each in run(plan, [], 0, 0)] == [{}]


@pytest.mark.parametrize("second", [(49, 80), (0, 10)])
def test_stretches_that_overlap_or_go_back_are_refused(second):
    data = [CLOCK.between(after * 1000, until * 1000) for after, until in ((20, 50), second)]
    with pytest.raises(InputError, match="the one before it ends at 50"):
        list(run_baseline(workload_of(("m", every(10))), data, 0, 30_000))


@pytest.mark.parametrize(
    ("query", "schedule", "end", "message"),
    [
        ("m", every(1), 10**11, "100,000,001 evaluations"),
        ("m", every(1), -1, "before it starts"),
        ("sum_over_time(m[1d:1ms])", every(1), 0, "q0 needs 86,400,000 steps of 1ms"),
        ("m", Schedule(range=RangeEvaluation(10**9, 1)), 0, "q0 needs 1,000,000,001 steps"),
    ],
)
def test_limits_are_refused_before_anything_runs(query, schedule, end, message):
    with pytest.raises(InputError, match=message):
        run_baseline(workload_of((query, schedule)), CLOCK, 0, end)


def test_upkeep_has_a_limit_too():
    plan = compiled_simply(workload_of(("rate(m[1002ms])", every(1000)), raw_retained=False))
    assert op.Panes in kinds_of_store(plan)
    with pytest.raises(InputError, match="keeps 5,000,000,000 steps of 2ms"):
        Engine(plan, 0, 10**10)


@pytest.mark.parametrize(
    ("matcher", "selects_all", "found"),
    [
        ('a=~"${v}"', True, ["", "x", "x:80", "${v}"]),
        ('a="${v}:80"', True, ["x:80"]),
        ('a!~"${v}"', True, []),
        ('a="${v}"', False, ["${v}"]),
        ('a=~"${v}|x"', False, ["x", "${v}"]),
    ],
)
def test_an_unbound_variable_matches_everything_or_its_own_spelling(matcher, selects_all, found):
    samples = samples_of({f"m a={value}": {0: 1} for value in ("", "x", "x:80", "${v}")})
    workload = workload_of(("m", every(1)))
    expr = lower(f"m{{{matcher}}}", parameters={"v": Parameter("", "v", selects_all)})
    workload = replace(workload, queries=(replace(workload.queries[0], expr=expr),))
    (answer,) = run_baseline(workload, samples, 0, 0)
    assert [dict(labels).get("a", "") for labels in answer.result.labels] == found


def test_a_long_chain_of_operators():
    (answer,) = run_baseline(workload_of((" + ".join(["m"] * 900), every(1))), CLOCK, 2000, 2000)
    assert cells(answer.result) == {"": 1800}
