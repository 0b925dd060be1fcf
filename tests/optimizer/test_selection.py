from dataclasses import fields, replace
from functools import cache

import pytest

from planner import InfeasibleError, InvariantError, plan_cost, select_plan, validate_plan
from planner.documents.stages import stage_document
from planner.importers import load_workload
from planner.ir.deployment import UnitCosts
from planner.optimizer.rules import RULES
from planner.optimizer.selection import select
from planner.optimizer.selection.exhaustive import TooLargeError
from tests.building import CORPUS, NO_RAW, case_name, cost, planned, summary, workload

FEASIBLE = [path for path in CORPUS if "infeasible" not in path.parts]
P99 = "quantile_over_time(0.99, data[10m])"
RANK = {"max_error": 0.01, "failure_probability": 0.01, "metric": "rank"}
RATIO = 'sum(rate(requests{code="500"}[1h])) / sum(rate(requests[1h]))'
HOUR_BY_MINUTE = {"span": "1h", "step": "1m"}


@cache
def corpus_run(path):
    return planned(load_workload([path]))


def shape(plan):
    return [(n.computation, n.placement, n.inputs) for n in plan.nodes]


@pytest.mark.parametrize("path", FEASIBLE, ids=case_name)
def test_the_objective_is_plan_cost(path):
    selected = corpus_run(path).outcome.selected
    assert selected.found.optimal
    assert selected.found.objective == pytest.approx(plan_cost(selected.plan), rel=1e-9)


def test_exhaustive_search_agrees_on_the_small_cases():
    agreed = 0
    for path in FEASIBLE:
        run = corpus_run(path)
        if len(run.space.producers) > 150:
            continue
        try:
            best = planned(run.workload, search="exhaustive").plan
        except TooLargeError:
            continue
        assert plan_cost(run.plan) == pytest.approx(plan_cost(best), rel=1e-7), path
        agreed += 1
    assert agreed >= 30


@pytest.mark.parametrize("path", FEASIBLE, ids=case_name)
def test_the_unit_of_cost_does_not_move_a_plan(path):
    run = corpus_run(path)
    deployment = run.workload.deployment
    prices = [each.name for each in fields(UnitCosts) if each.name != "ingestion_weight"]
    unscaled = shape(select_plan(run.workload))
    for factor in (1e-9, 1e6):
        scaled = {name: getattr(deployment.unit_costs, name) * factor for name in prices}
        units = replace(deployment.unit_costs, **scaled)
        plan = select_plan(replace(run.workload, deployment=replace(deployment, unit_costs=units)))
        assert shape(plan) == unscaled
        assert plan_cost(plan) == pytest.approx(plan_cost(run.plan) * factor)


def test_the_order_of_queries_does_not_move_a_plan():
    loaded = workload(RATIO, "sum(rate(requests[5m]))", "max(requests)", range=HOUR_BY_MINUTE)
    backwards = replace(loaded, queries=loaded.queries[::-1])
    assert shape(select_plan(backwards)) == shape(select_plan(loaded))


def test_without_raw_data_the_floor_is_selected_and_nothing_larger():
    assert summary(workload(P99, accuracy=RANK, deployment=NO_RAW))["sketches"] == ["Kll(k=269)"]


@pytest.mark.parametrize(
    "query",
    [
        RATIO,
        "rate(x[5m]) / rate(x[1d])",
        "max_over_time(x[6h] offset 7s)",
        "sum(x)",
        "avg_over_time(x[90s] offset 7s)",
        "histogram_quantile(0.9, rate(x[5m]))",
    ],
)
@pytest.mark.parametrize("deployment", [None, NO_RAW])
def test_an_undeclared_phase_costs_what_phase_0_does(query, deployment):
    unknown = workload(query, phase=None, deployment=deployment)
    assert cost(unknown) == pytest.approx(cost(workload(query, deployment=deployment)))


@pytest.mark.parametrize("phase", [None, "0s"])
@pytest.mark.parametrize("deployment", [None, NO_RAW])
def test_a_range_evaluated_error_ratio_costs_a_fifth_of_its_baseline(phase, deployment):
    found = summary(workload(RATIO, range=HOUR_BY_MINUTE, phase=phase, deployment=deployment))
    assert found["cost_per_second"] <= found["baseline_cost_per_second"] / 5


def test_aligning_phases_lets_groups_share():
    loaded = workload(*({"promql": "rate(x[5m])", "group": g} for g in "ab"), phase=None)
    assert summary(loaded)["shared"] == []
    assert summary(loaded, align_phases=True)["shared"][0]["queries"] == ["q1", "q2"]


def test_sharing_pays_where_no_query_alone_would_choose_it():
    # For each series, a scan costs 0.62 µs a second and a 1h chain at this price of memory 1.1.
    def groups(count):
        queries = [{"promql": "max_over_time(x[1h])", "group": f"g{n}"} for n in range(count)]
        deployment = {"unit_costs": {"keep_byte_second": 2e-6}, "keep_results": False}
        return workload(*queries, source={"sample_interval": "12s"}, deployment=deployment)

    assert summary(groups(1))["kept"] == []
    (kept,) = summary(groups(3))["kept"]
    assert kept["queries"] == ["q1", "q2", "q3"]


def test_a_tree_needs_no_solver():
    def solves(*queries):
        loaded = workload(*queries, range=HOUR_BY_MINUTE, source={"sample_interval": "15s"})
        return planned(loaded).outcome.selected.found.solves

    assert solves("sum(rate(a[5m])) / sum(rate(b[5m]))", "c or vector(0)", "d or vector(0)") == 0
    assert solves("sum(rate(a[5m])) / sum(rate(a[1h]))") == 1


def test_out_of_time_there_is_still_a_valid_plan_and_a_true_bound():
    loaded = workload("rate(x[5m])", "rate(x[1h])", "sum(rate(x[10m]))")
    hurried, best = summary(loaded, time_limit=0), cost(loaded)
    assert hurried["status"] == "feasible"
    assert 0 < hurried["lower_bound"] <= best <= hurried["cost_per_second"] * (1 + 1e-9)
    assert hurried["gap"] == pytest.approx(1 - hurried["lower_bound"] / hurried["cost_per_second"])
    assert validate_plan(planned(loaded, time_limit=0).plan) == []


@pytest.mark.parametrize("path", CORPUS[::3], ids=case_name)
def test_a_hurried_bound_and_plan_enclose_the_optimum(path):
    loaded = load_workload([path])
    if (best := cost(loaded)) is not None:
        hurried = summary(loaded, time_limit=0)
        assert hurried["lower_bound"] * (1 - 1e-9) <= best <= hurried["cost_per_second"] * 1.000001


def test_a_hurried_plan_shares_what_no_query_would_build_alone():
    """Each query's own scan is cheaper than panes, and ten scans are costlier."""
    queries = [{"promql": "sum_over_time(x[2m])", "group": f"g{n}"} for n in range(10)]
    prices = {"unit_costs": {"keep_byte_second": 1e-5}}
    one, ten = (workload(*each, deployment=prices) for each in (queries[:1], queries))
    assert cost(one) == pytest.approx(summary(one)["baseline_cost_per_second"])
    assert cost(ten, time_limit=0) < 0.5 * 10 * cost(one)


@pytest.mark.parametrize("rule", [rule.name for rule in RULES.values()])
def test_any_rule_can_be_switched_off(rule):
    (path,) = (p for p in CORPUS if p.stem == "fires" and f"rules/{rule}/" in case_name(p))
    options = {"disabled_rules": [rule], "ignore_accuracy_guarantees": path.parent.name != rule}
    assert rule not in summary(load_workload([path]), **options)["rules_used"]


def test_a_dominated_candidate_names_one_of_its_own_group():
    stages = stage_document(planned(workload(RATIO, P99, accuracy=RANK)))
    listed = stages["stage2_physical_asap_optimization"]["physical_candidates"]
    group = {each["id"]: each["group"] for each in listed}
    pruned = stages["stage3_plan_selection"]["pruned_candidates"]
    dominated = [each for each in pruned if each["reason"] == "dominated"]
    assert dominated
    assert all(group[each["id"]] == group[each["dominated_by"]] for each in dominated)


def test_a_cost_that_the_search_gets_wrong_is_a_broken_invariant(monkeypatch):
    total = select.Costed.total.fget
    monkeypatch.setattr(select.Costed, "total", property(lambda costed: 1.001 * total(costed)))
    with pytest.raises(InvariantError, match="the objective is"):
        planned(workload("sum(x)"))


@pytest.mark.parametrize(
    ("query", "keywords", "code", "fix"),
    [
        (P99, {}, "exact_quantile", "accuracy target"),
        (f"2 * {P99}", {"accuracy": RANK}, "no_sketch_fits", "rank error does not survive"),
        (P99, {"accuracy": {"max_error": 0.1, "metric": "relative"}}, "no_sketch_fits", "non_neg"),
        ("mad_over_time(x[5m])", {}, "no_mergeable_state", "Rewrite it"),
        ("x[5m]", {}, "no_mergeable_state", "Rewrite it"),
        ("sum(x @ 100)", {}, "unsettled_time", "Remove that modifier"),
        ("max_over_time(x[5m:1m] offset -1m)", {}, "unsettled_time", "Remove that modifier"),
        ("sum_over_time(x[1001ms])", {}, "no_pane_width", "Round one"),
        ("sum(x)", {"rate": 0.1}, "unknown_times", "`every`"),
        ("x", {"deployment": {**NO_RAW, "ingestion": False}}, "no_data_source", "ingestion"),
        (
            f"{P99} * {P99}",
            {"accuracy": {"max_error": 0.001}, "source": {"non_negative": True}},
            "error_budget",
            "relative error 0.002001",
        ),
    ],
)
def test_a_query_with_no_plan_is_named_with_the_reason_and_the_fix(query, keywords, code, fix):
    loaded = workload(query, "vector(1)", **{"deployment": NO_RAW, **keywords})
    found = summary(loaded)
    stuck, fine = found["queries"]
    assert (found["status"], found["cost_per_second"]) == ("infeasible", None)
    assert (stuck["status"], stuck["reason_code"], fine["status"]) == (
        "infeasible",
        code,
        "planned",
    )
    assert fix in stuck["reason"]
    with pytest.raises(InfeasibleError, match="no plan for q1"):
        select_plan(loaded)


def test_the_longest_chain_of_operators_plans():
    loaded = workload(" + ".join(f"m{n % 7}" for n in range(400)), deployment=NO_RAW)
    assert summary(loaded)["status"] == "optimal"


def test_free_units_still_give_a_plan():
    free = {each.name: 0 for each in fields(UnitCosts)}
    assert cost(workload(RATIO, "rate(requests[5m])", deployment={"unit_costs": free})) == 0


@pytest.mark.parametrize(
    "case", sorted({p.parent for p in CORPUS if p.stem == "no-phase"}), ids=lambda p: p.name
)
def test_the_corpus_costs_the_same_with_no_phase(case):
    aligned, unknown = (corpus_run(case / f"{name}.yaml").plan for name in ("base", "no-phase"))
    assert plan_cost(unknown) == pytest.approx(plan_cost(aligned))


@pytest.mark.parametrize("path", FEASIBLE, ids=case_name)
def test_reuse_never_makes_a_plan_costlier(path):
    run = corpus_run(path)
    basic = [rule.name for rule in RULES.values() if rule.stage == "pass1"]
    basic += ["closed_windows", "tumbling_panes", "kept_steps"]
    assert plan_cost(run.plan) <= cost(run.workload, rules=basic) * (1 + 1e-7)
