"""What is offered under `engine: prometheus`, and at what price."""

from dataclasses import replace

import pytest

from planner import operators as op
from planner.importers import load_workload
from planner.ir.deployment import Engine
from planner.ir.time import Grid
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.validation.plan import validate_plan
from tests.building import cost, planned, summary, workload
from tests.export.exporting import dashboard, group, on_prometheus

PROMETHEUS = {"engine": "prometheus"}
RATE = "sum by (job) (rate(x[5m]))"
SIX_HOURS = {"span": "6h", "step": "1m"}
EVERY_15S = {"sample_interval": "15s"}


def recorded(**deployment):
    deployment = PROMETHEUS | deployment
    return workload(RATE, deployment=deployment, source=EVERY_15S, range=SIX_HOURS)


def intervals(plan):
    stores = [node.computation for node in plan.nodes if node.computation.is_store]
    return [store.layout.step for store in stores]


def test_a_recording_costs_its_evaluations_its_storage_and_a_scan_of_its_series():
    # 1,000 series of 20 samples go through rate and sum, and 10 samples are written.
    evaluation = 1000 * (10e-3 + 20 * 80e-6 + 20 * 10e-6 + 10e-6) + 10 * 80e-6
    # The 361 steps, and the minute that the last may lie in the past.
    storage = 10 * (4096 + 361 * 2) * 1.25e-7
    # Six hours and the look-back hold 365 samples. Each step is selected, and loses its name.
    read = 10 * (10e-3 + 365 * 80e-6 + 2 * 361 * 10e-6)
    assert cost(recorded()) == pytest.approx((evaluation + read) / 60 + storage)


def test_queries_share_nothing_but_recordings():
    twice = [RATE, RATE, "rate(x[5m])"]
    found = summary(workload(*twice, deployment=PROMETHEUS | {"keep_results": False}))
    assert found["cost_per_second"] == pytest.approx(found["baseline_cost_per_second"])
    assert found["shared"] == []


def test_two_rules_each_pay_for_their_own_scan():
    one, other = (f"{name}(rate(x[5m]))" for name in ("min", "max"))
    # A recording of the rate itself would serve both, so keeping a series is made dear.
    settings = {"deployment": PROMETHEUS | {"unit_costs": {"keep_byte_second": 1e-6}}}
    alone = [cost(workload(each, range=SIX_HOURS, **settings)) for each in (one, other)]
    assert cost(workload(one, other, range=SIX_HOURS, **settings)) == pytest.approx(sum(alone))


def test_no_sketch_is_used_whatever_the_target():
    loose = {"max_error": 0.05, "failure_probability": 0.01}
    loaded = workload("quantile_over_time(0.9, x[1h])", deployment=PROMETHEUS, accuracy=loose)
    assert summary(loaded)["rules_used"] == []


@pytest.mark.parametrize(
    ("deployment", "interval"),
    [
        ({}, 60_000),
        ({"evaluation_interval": "30s"}, 30_000),
        ({"evaluation_interval": "10m"}, 60_000),
        ({"lookback": "1m"}, 24_000),
    ],
)
def test_a_rule_runs_at_the_evaluation_interval_and_well_within_the_look_back(deployment, interval):
    assert intervals(planned(recorded(**deployment)).plan) == [interval]


def test_a_rule_runs_at_least_every_two_minutes():
    settings = {"deployment": PROMETHEUS | {"evaluation_interval": "10m"}}
    loaded = workload(RATE, range={"span": "7d", "step": "10m"}, **settings)
    assert intervals(planned(loaded).plan) == [120_000]


def test_an_existing_rule_is_paid_for_once(write):
    rules = write("r.json", {"groups": [group(("job:x:rate5m", RATE))]})
    board = write("d.json", dashboard(RATE))
    reading = write("e.json", dashboard("sum by (job) (job:x:rate5m)"))
    by_hand = summary(load_workload([rules, reading]), rules=[])["baseline_cost_per_second"]
    assert plan_cost(on_prometheus(rules, board).plan) == pytest.approx(by_hand)


def test_the_search_agrees_with_trying_every_plan():
    queries = [RATE, 'sum(rate(x{code="500"}[5m]))']
    loaded = workload(*queries, deployment=PROMETHEUS, range=SIX_HOURS)
    assert cost(loaded) == pytest.approx(cost(loaded, search="exhaustive"))


def with_engine(plan, engine):
    deployment = replace(plan.workload.deployment, engine=engine)
    return replace(plan, workload=replace(plan.workload, deployment=deployment))


def test_a_plan_is_valid_only_on_its_own_engine():
    ours = planned(recorded()).plan
    bundled = planned(workload(RATE, range=SIX_HOURS)).plan
    assert validate_plan(ours) == validate_plan(bundled) == []
    assert "not_on_engine" in "".join(validate_plan(with_engine(ours, Engine.BUNDLED)))
    assert "not_on_engine" in "".join(validate_plan(with_engine(bundled, Engine.PROMETHEUS)))


def changed(plan, kind, **change):
    nodes = [
        replace(node, computation=replace(node.computation, **change))
        if isinstance(node.computation.operator, kind)
        else node
        for node in plan.nodes
    ]
    return replace(plan, nodes=tuple(nodes))


@pytest.mark.parametrize(
    ("kind", "change", "problem"),
    [
        (op.Recorded | op.ReadRecorded, {"layout": Grid(180_000)}, "too_stale"),
        (op.Recorded, {"operands": ()}, "does not give"),
        (op.ReadRecorded, {"operator": op.ReadRecorded((), op.Aggregate("sum"))}, "does not give"),
    ],
)
def test_validation_refuses_a_slow_rule_a_free_one_and_a_wrong_read(kind, change, problem):
    assert problem in "".join(validate_plan(changed(planned(recorded()).plan, kind, **change)))


def test_a_plan_cannot_claim_a_rule_that_the_workload_lacks(write):
    rules = write("r.json", {"groups": [group(("job:x:rate5m", RATE))]})
    plan = on_prometheus(rules, write("d.json", dashboard(RATE))).plan
    queries = tuple(
        replace(each, usage=replace(each.usage, recording=None)) for each in plan.workload.queries
    )
    claimed = replace(plan, workload=replace(plan.workload, queries=queries))
    assert "not_on_engine" in "".join(validate_plan(claimed))
