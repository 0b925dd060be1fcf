from dataclasses import replace
from math import log, sqrt

import datasketches
import pytest

from planner import check_accuracy
from planner.ir.target import ErrorKind, Target
from planner.sketches import FAMILIES
from planner.sketches.kll import KLL, rank_error
from tests.building import NO_RAW, planned, summary, workload

Q = "quantile_over_time(0.9, x[5m])"
R = "quantile_over_time(0.5, y[5m])"
FREQUENCY = {"max_error": 0.05, "metric": "frequency"}
POSITIVE = {"non_negative": True}


def verdict(query, family, error=0.5, **target):
    """Of the plan with the smallest sketch of a family under every quantile."""
    deployment = {**NO_RAW, "families": [family]}
    accuracy = {"max_error": error, **target}
    loaded = workload(query, accuracy=accuracy, source=POSITIVE, deployment=deployment)
    return check_accuracy(planned(loaded, ignore_accuracy_guarantees=True).plan)["q1"]


@pytest.mark.parametrize("k", KLL.parameters)
def test_kll_states_the_error_that_its_library_does(k):
    library = datasketches.kll_doubles_sketch.get_normalized_rank_error(k, False)
    assert rank_error(k, 0.01) == pytest.approx(library)


@pytest.mark.parametrize(
    ("query", "bound"),
    [
        (Q, 0.1),
        (f"-3 * {Q}", 0.1),
        (f"{Q} * {R}", 1.1 * 1.1 - 1),
        (f"{Q} / {R}", 1.1 / 0.9 - 1),
        (f"1 / {Q}", 1 / 0.9 - 1),
        (f"1 / (1 / {Q})", 0.1),
        (f"{Q} + {R} + 1", 0.1),
        (f"sum({Q}) / count(y)", 0.1),
        (f"max(-{Q})", 0.1),
        (f"avg_over_time({Q}[1h:1m])", 0.1),
        (f"({Q} * {R}) or {Q}", 1.1 * 1.1 - 1),
    ],
)
def test_relative_error_composes(query, bound):
    guarantee = verdict(query, "ddsketch").guarantee
    assert (guarantee.error.bound, guarantee.failure_probability) == (pytest.approx(bound), 0)


@pytest.mark.parametrize(
    "query",
    [
        f"{Q} - {R}",
        f"{Q} + -1",
        f"sum(-{Q})",
        f"{Q} > 5",
        f"topk(3, {Q})",
        f"stddev({Q})",
        f"{Q} ^ 2",
    ],
)
def test_relative_error_has_no_contract(query):
    judged = verdict(query, "ddsketch")
    assert judged.guarantee is None
    assert "relative error does not survive" in judged.problem


@pytest.mark.parametrize("query", [f"2 * {Q}", f"max({Q})", f"abs({Q})"])
def test_rank_error_does_not_survive_arithmetic(query):
    assert "rank error does not survive" in verdict(query, "kll").problem


def test_rank_error_survives_a_filter_on_exact_labels():
    judged = verdict(f'label_replace({Q} unless y, "a", "b", "c", "")', "kll")
    assert judged.problem is None
    assert judged.guarantee.error.bound == pytest.approx(rank_error(26, 0.01))


def test_the_whole_result_shares_its_failure_probability():
    guarantee = verdict(Q, "kll", scope="whole_result", failure_probability=0.001).guarantee
    assert guarantee.failure_probability == pytest.approx(0.001)
    assert guarantee.error.bound == pytest.approx(rank_error(26, 0.01) * sqrt(log(2e6) / log(200)))


def test_an_aggregate_over_n_estimates_divides_the_failure_probability_by_n(monkeypatch):
    # A relative sketch that can fail, whose error shows the δ at which it was stated.
    family = replace(FAMILIES["ddsketch"], random=True, error=lambda alpha, delta: delta)
    monkeypatch.setitem(FAMILIES.built_in, "ddsketch", family)
    guarantee = verdict(f"sum({Q})", "ddsketch", failure_probability=0.01).guarantee
    assert (guarantee.error.bound, guarantee.failure_probability) == pytest.approx(
        (0.01 / 1000, 0.01)
    )


@pytest.mark.parametrize(
    ("target", "met"),
    [
        (Target(0.01), True),
        (Target(0.01, 0.5, ErrorKind.RANK), True),
        (None, False),
        (Target(0.009), False),
        (Target(0.01, 0.001), False),
        (Target(0.5, 0), False),
        (Target(0.5, metric=ErrorKind.RELATIVE), False),
    ],
)
def test_a_plan_is_judged_against_a_target_that_it_was_not_built_for(target, met):
    plan = planned(workload(Q, accuracy={"max_error": 0.01}, deployment=NO_RAW)).plan
    other = replace(plan.workload, queries=(replace(plan.workload.queries[0], target=target),))
    assert (check_accuracy(replace(plan, workload=other))["q1"].problem is None) == met


def test_the_budget_is_split_over_two_sketches():
    # 1.02 / 0.98 is within 1.05, and any pair with 0.05 in it is not.
    loaded = workload(
        f"{Q} / {R}", accuracy={"max_error": 0.05}, source=POSITIVE, deployment=NO_RAW
    )
    assert summary(loaded)["queries"][0]["accepted"]["max_error"] == pytest.approx(1.02 / 0.98 - 1)


@pytest.mark.parametrize("metric", [None, "rank", "relative"])
def test_quantiles_plan_without_raw_data_at_a_small_delta_for_the_whole_result(metric):
    target = {"max_error": 0.01, "failure_probability": 0.001, "scope": "whole_result"}
    accuracy = {**target, "metric": metric} if metric else target
    found = summary(workload(Q, accuracy=accuracy, source=POSITIVE, deployment=NO_RAW))
    accepted = found["queries"][0]["accepted"]
    assert found["status"] == "optimal"
    assert accepted["max_error"] <= 0.01 + 1e-12
    assert accepted["failure_probability"] <= 0.001 + 1e-12


@pytest.mark.parametrize("measured", [10, 90_000, 500_000])
def test_a_top_k_filtered_from_a_wider_one_keeps_within_its_delta(measured):
    top = "topk by (job) (3, sum_over_time(x{}[10m]))"
    narrow = {"promql": top.format('{job="a"}'), "every": "5m"}
    facts = {"series": 10**6, "sample_interval": "15s", "labels": {"job": 10}, **POSITIVE}
    sources = {"x": {**facts, "selectors": {'{job="a"}': measured}}}
    found = summary(workload(top.format(""), narrow, sources=sources, accuracy=FREQUENCY))
    assert found["sketches"]
    assert all(each["accepted"]["failure_probability"] <= 0.01 for each in found["queries"])


@pytest.mark.parametrize("query", ["# or y", "last_over_time((#)[10m:1m])"])
def test_a_top_k_has_no_contract_where_its_members_decide_other_values(query):
    query = query.replace("#", "topk(1, sum_over_time(x[10m]))")
    loaded = workload(query, accuracy=FREQUENCY, source=POSITIVE)
    reasons = {each.refusal.reason for each in planned(loaded, run_until="stage1_pass2").pruned}
    assert reasons == {"no_contract", "unreachable"}


def test_dividing_by_a_negative_zero_is_not_non_negative():
    assert verdict(f"sum({Q} / (y * -0))", "ddsketch").guarantee is None
