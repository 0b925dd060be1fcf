"""Every figure here is worked out from docs/cost.md, in milliseconds."""

import json
from math import log2

import pytest

from planner import operators as op
from planner import plan_cost, select_plan
from planner.importers import load_workload
from planner.ir.expr import Expr
from planner.ir.options import Search
from planner.ir.plan import Size
from planner.ir.selection import EVERY_LABEL, ONE_GROUP
from planner.optimizer.cost.model import CostModel
from planner.optimizer.cost.plan_cost import node_costs
from planner.optimizer.physical.baseline import baseline_plan
from planner.optimizer.pipeline import Planner
from tests.building import CORPUS, NO_RAW, case_name, cost, planned, summary, workload

READ, OPEN, VALUE, COMPARE, ITEM, BYTE = 80e-6, 10e-3, 10e-6, 2e-6, 5e-6, 1.25e-7
HOUR_BY_MINUTE = {"span": "1h", "step": "1m"}


def baseline(loaded):
    return summary(loaded)["baseline_cost_per_second"]


def test_the_baseline_of_an_instant_query():
    per_series = OPEN + 300 * READ + 300 * VALUE + VALUE
    assert baseline(workload("sum(rate(x[5m]))")) == pytest.approx(1000 * per_series / 60)


def test_the_baseline_sorts_for_a_quantile():
    per_series = OPEN + 600 * (READ + VALUE + log2(600) * COMPARE)
    assert baseline(workload("quantile_over_time(0.9, x[10m])")) == pytest.approx(
        1000 * per_series / 60
    )


def test_the_baseline_reads_a_range_once_and_works_at_each_step():
    per_series = OPEN + 3900 * READ + 61 * 300 * VALUE
    loaded = workload("rate(x[5m])", range=HOUR_BY_MINUTE)
    assert baseline(loaded) == pytest.approx(1000 * per_series / 60)


def test_the_baseline_reads_nested_windows_once():
    per_series = OPEN + 600 * READ + (300 + 600) * VALUE + 2 * VALUE
    assert baseline(workload("rate(x[5m]) / rate(x[10m])")) == pytest.approx(1000 * per_series / 60)


def test_a_one_off_query_is_spread_over_an_hour():
    once = workload("x", every="once", phase=None)
    assert baseline(once) == pytest.approx(baseline(workload("x")) / 60)


def test_panes_pay_for_ingestion_merging_and_their_furthest_reader():
    loaded = workload("max_over_time(x[5m])", "max_over_time(x[10m] offset 20m)", deployment=NO_RAW)
    ingest = 60 * VALUE + 60 * VALUE + VALUE
    read = 15 * (VALUE + ITEM) + 2 * VALUE
    kept = 64 + (30 + 1) * 8
    assert cost(loaded) == pytest.approx(1000 * ((ingest + read) / 60 + kept * BYTE))


def test_kept_steps_pay_for_one_step_a_minute_and_for_reading_all():
    loaded = workload("max(x)", range=HOUR_BY_MINUTE, deployment={"ingestion": False})
    maintenance = 1000 * (OPEN + 300 * READ + VALUE + VALUE) + VALUE
    expected = (maintenance + 61 * VALUE) / 60 + (64 + 61 * 8) * BYTE
    assert cost(loaded, rules=["kept_steps"]) == pytest.approx(expected)


def test_a_shared_result_is_charged_once():
    assert cost(workload("sum(x)", "sum(x)")) == pytest.approx(cost(workload("sum(x)")))


def test_maintenance_is_priced_for_every_value_of_a_variable_and_for_the_whole_day(tmp_path):
    (tmp_path / "d.json").write_text(
        '{"uid": "d", "refresh": "1m", "time": {"from": "now-6h", "to": "now"},'
        ' "templating": {"list": [{"name": "job", "type": "query"}]}, "panels": [{"id": 1,'
        ' "interval": "1m", "targets": [{"refId": "A", "expr": "max(x{job=\\"$job\\"})"}]}]}'
    )
    (tmp_path / "facts.yaml").write_text(
        "sources: {x: {series: 1000, sample_interval: 1s, labels: {job: 4}}}\n"
        "dashboards: {viewers: 2, open_share: 0.25}"
    )
    maintenance = 4 * (250 * (OPEN + 300 * READ + VALUE + VALUE) + VALUE) / 60
    expected = maintenance + 0.5 * 361 * VALUE / 60 + 4 * (64 + 361 * 8) * BYTE
    assert cost(load_workload([tmp_path]), rules=["kept_steps"]) == pytest.approx(expected)


@pytest.mark.parametrize("path", CORPUS, ids=case_name)
def test_the_baseline_is_the_best_plan_with_no_rules(path):
    loaded = load_workload([path])
    for query in loaded.queries:
        plan = baseline_plan(query, loaded)
        assert plan_cost(plan) == pytest.approx(plan_cost(planned(plan.workload, rules=[]).plan))


def test_shares_add_up_to_the_plan():
    loaded = workload("sum(rate(x[5m]))", "max(rate(x[5m]))", "rate(x[1h])", "y")
    shares = [query["cost_per_second"] for query in summary(loaded)["queries"]]
    assert sum(shares) == pytest.approx(plan_cost(select_plan(loaded)))


def test_finalizing_looks_at_every_state_even_for_one_value():
    loaded = workload("absent_over_time(x[5m])", deployment=NO_RAW, source={"series": 600})
    plan = planned(loaded, disabled_rules=["kept_steps"]).plan
    assert node_costs(plan)[plan.roots[loaded.queries[0].id]].cpu == pytest.approx(600 * VALUE / 60)


def _rules(tmp_path, *rules, engine="bundled"):
    facts = {"x": {"series": 1000, "sample_interval": "1s", "labels": {"job": 5, "user": 200}}}
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "g", "rules": rules}]}))
    (tmp_path / "facts.json").write_text(
        json.dumps({"sources": facts, "deployment": {"engine": engine}})
    )
    return summary(load_workload([tmp_path]))


@pytest.mark.parametrize("engine", ["bundled", "prometheus"])
@pytest.mark.parametrize(("labels", "series"), [("job", 5), ("job, user", 1000)])
def test_a_recording_rule_pays_for_what_it_writes(tmp_path, engine, labels, series):
    expr = f"sum by ({labels}) (rate(x[5m]))"
    alert = _rules(tmp_path, {"alert": "A", "expr": expr}, engine=engine)
    rule = _rules(tmp_path, {"record": "r", "expr": expr}, engine=engine)
    for key in ("baseline_cost_per_second", "cost_per_second", "lower_bound"):
        assert rule[key] - alert[key] == pytest.approx(series * (4096 * BYTE + READ / 60))


def test_a_query_that_shares_a_rules_result_does_not_share_its_writing(tmp_path):
    rules = {"alert": "A", "expr": "rate(x[5m])"}, {"record": "r", "expr": "rate(x[5m])"}
    alert, rule = (query["cost_per_second"] for query in _rules(tmp_path, *rules)["queries"])
    assert rule - alert == pytest.approx(1000 * (4096 * BYTE + READ / 60))


@pytest.mark.parametrize("search", list(Search))
def test_a_large_cost_of_writing_hides_no_saving_from_the_search(tmp_path, search):
    rules = [{"record": name, "expr": "sum_over_time(x[1h])"} for name in "ab"]
    alerts = [{"alert": rule["record"], "expr": rule["expr"]} for rule in rules]
    without = _rules(tmp_path, *alerts)["cost_per_second"]
    _rules(tmp_path, *rules)
    plan = Planner(search=search).plan(load_workload([tmp_path])).plan
    assert plan_cost(plan) == pytest.approx(without + 2 * 1000 * (4096 * BYTE + READ / 60))


def test_a_top_k_sketch_holds_seven_counters_for_each_key_however_many_samples_it_has():
    loaded = workload("sum_over_time(x[5m])")
    (samples,) = loaded.queries[0].expr.inputs
    state = Expr(op.SummaryAgg(op.Sketch("count_min_heap", EVERY_LABEL), ONE_GROUP), (samples,))
    merging = CostModel(loaded).merge(state, Size("count_min_heap", 10**6, 6))
    assert merging == pytest.approx(VALUE + 7 * 1000 * ITEM)
