"""Cost relations hold of the planner, and say when they cannot tell."""

import json
from dataclasses import replace

import pytest

from fuzz.case import Case, Recipe
from fuzz.relations import RELATIONS, Trial, Verdict, trial
from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_deployment
from fuzz.witnesses import WITNESSES
from planner.optimizer.rules.rule import RuleBound
from tests.building import NO_RAW, ROOT
from tests.fuzz.trials import case, checked, sql_case

PAIR = case("sum by (job) (rate(c[5m]))", 'max_over_time(x{job="a",zone="b"}[10m])')
SQL_PAIR = sql_case(
    "SELECT job, count(*) FROM {t} WHERE {w} GROUP BY job",
    "SELECT max(v) FROM {t} WHERE {w} AND job = 'a' AND zone <> 'b'",
)
PLAIN = {name for name, relation in RELATIONS.items() if not relation.generators}
OTHERS = sorted(PLAIN - {witness.name for witness in WITNESSES})


ESTIMATE = case("quantile_over_time(0.9, x[5m])", accuracy={"max_error": 0.1})
NEEDS = {
    "duckdb-agrees": [SQL_PAIR],
    "clickhouse-agrees": [],
    "postgres-agrees": [],
    **dict.fromkeys(("reference-agrees", "prometheus-agrees", "printed-alike"), (PAIR,)),
    **dict.fromkeys(("refused-alike", "data-reads-back"), (PAIR,)),
    "wrong-answers-refused": [PAIR],
    "recordings-read": [replace(PAIR, choices=(1,))],  # It takes every other case, by its choices.
    "shapes-observed": [PAIR],
    "sketches-offered": [ESTIMATE],
    "surer-costs-error": [ESTIMATE],
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_relation_holds_of_a_plain_workload(name):
    applies = NEEDS.get(name, [PAIR, SQL_PAIR])
    for tried in applies:
        assert checked(name, tried).verdict is Verdict.HOLDS
    assert [e for e in (PAIR, SQL_PAIR) if e not in applies and checked(name, e)] == []


def test_every_relation_is_documented():
    page = (ROOT / "docs" / "relations.md").read_text(encoding="utf-8")
    assert [name for name in RELATIONS if f"| `{name}` |" not in page] == []


def test_a_case_survives_json():
    assert Case.from_json(json.loads(json.dumps(PAIR.to_json(), allow_nan=False))) == PAIR


def test_a_trial_plans_each_workload_once_and_knows_its_rules():
    tried = Trial(case("sum_over_time(x[10m])", deployment=NO_RAW), ["kept_steps"])
    assert tried.original is tried.run(dict(tried.case.workload))
    assert {"exact_accumulator", "tumbling_panes"} <= tried.rules_selected <= tried.rules_fired
    assert "kept_steps" not in tried.rules_fired


@pytest.mark.parametrize("name", ["added-query", "joint-vs-separate", "reordered"])
def test_one_query_is_no_check_of_several(name):
    assert checked(name, case("x")) is None


def test_nothing_follows_from_a_workload_with_no_plan():
    stuck = case("quantile_over_time(0.5, x[5m])", deployment=NO_RAW)
    assert checked("exact-duplicate", stuck) is None
    assert checked("no-raw-data", stuck) is None
    assert checked("renamed", stuck).verdict is Verdict.HOLDS


def test_losing_a_plan_is_a_violation():
    tried = Trial(case("quantile_over_time(0.5, x[5m])"))
    lost = tried.run(with_deployment(tried.case.workload, **NO_RAW))
    outcome = no_costlier(tried, "second", lost, {"first": tried.original})
    assert (outcome.verdict, outcome.reason) == (Verdict.VIOLATED, "second has no plan")
    assert (set(outcome.workloads), set(outcome.plans)) == ({"first", "second"}, {"first"})


def test_the_tolerance_is_a_share_of_the_cost():
    assert not Trial(PAIR).exceeds(1000.9, 1000)
    assert Trial(PAIR).exceeds(1001.1, 1000)


def test_a_sunk_cost_does_not_hide_a_miss_in_what_is_added():
    exceeds = Trial(PAIR).exceeds
    assert not exceeds(1000.09, 1000, sunk=999)
    assert exceeds(1000.11, 1000, sunk=999)
    assert not exceeds(1000.009, 1000, sunk=1000)
    assert exceeds(1000.011, 1000, sunk=1000)


@pytest.mark.parametrize("name", ["exact-duplicate", "results-kept", "reordered"])
def test_a_solve_that_ran_out_of_time_is_inconclusive(name, monkeypatch):
    monkeypatch.setattr(trial, "TIME_LIMIT", 0.0)
    outcome = checked(name, case("sum_over_time(x[5m])", "sum_over_time(x[10m])"))
    assert outcome.verdict is Verdict.INCONCLUSIVE


def test_a_bound_excuses_only_what_the_memo_lacks():
    tried = Trial(case("sum_over_time(x[10m])"))
    workload, cheap = tried.case.workload, tried.original

    def verdict(costly, bounds):
        bounded = replace(costly, planning=replace(costly.planning, bounds_hit=bounds))
        return no_costlier(tried, "costly", bounded, {"cheap": cheap}).verdict

    lacks_panes = tried.run(workload, ["tumbling_panes", "ragged_edges"])
    cannot_run_panes = tried.run(with_deployment(workload, ingestion=False, keep_results=False))
    assert verdict(lacks_panes, []) is Verdict.VIOLATED
    assert (
        verdict(lacks_panes, [RuleBound("tumbling_panes", "a few", ("x",))]) is Verdict.INCONCLUSIVE
    )
    assert (
        verdict(cannot_run_panes, [RuleBound("tumbling_panes", "a few", ("x",))])
        is Verdict.VIOLATED
    )


def test_the_time_of_an_estimate_is_judged_as_exact():
    text = "ts_of_last_over_time(quantile_over_time(0.5, x[5m])[45s:45s])"
    tried = case(text, accuracy={"max_error": 0.5}, data=Recipe(start=1_728_000_000_000))
    assert checked("any-plan", tried).verdict is Verdict.HOLDS
