"""Each witness derives the query that it should, runs right, and shows a missing rule."""

import ast
from dataclasses import replace

import pytest

from fuzz.case import Chooser, Recipe
from fuzz.relations import Trial, Verdict
from fuzz.relations.running import Rehearsal, breach
from fuzz.relations.witnessed import witnessed
from fuzz.witnesses import WITNESSES
from fuzz.witnesses.witness import Derived, InvalidWitnessError, Witness, build
from fuzz.witnesses.writing import PLAIN, UNUSUAL, text_keys
from fuzz.witnesses.writing.promql import promql
from planner import load_workload, plan_cost
from planner import operators as op
from planner.frontend.promql import lower
from planner.ir.deployment import Engine
from planner.ir.expr import Expr, walk
from planner.ir.plan import Lifetime
from planner.optimizer.rules import RULES
from tests.building import NO_RAW, ROOT
from tests.fuzz.trials import case, checked, sql_case

BY_NAME = {witness.name: witness for witness in WITNESSES}
SKETCHED = {"accuracy": {"max_error": 0.05}, "deployment": NO_RAW}
PANES = {"deployment": NO_RAW}
RAW = {"deployment": {"ingestion": False, "keep_results": False}}
SUM, P90 = "sum_over_time(x[10m])", "quantile_over_time(0.9, x[10m])"
PARTS = 'sum(x{job="a"})', 'sum(x{job!="a"})'

DERIVATIONS = [
    ("exact-duplicate", case(SUM), SUM),
    ("looser-accuracy", case(P90, **SKETCHED), P90),
    ("filter-on-group-key", case("sum by (job) (x)"), 'sum by (job) (x{job="a"})'),
    ("filter-on-group-key", case(P90, **SKETCHED), 'quantile_over_time(0.9, x{job="a"}[10m])'),
    ("coarser-grouping", case("count by (job, zone) (x)"), "count by (zone) (x)"),
    ("common-group", case("x", **RAW), 'sum(x) - sum(x{job!="b"})'),
    ("slower-window", case(SUM, **PANES), "sum_over_time(x[2m])"),
    ("smaller-topk", case("topk by (job) (5, x)"), "topk(5, x)"),
    ("shorter-window", case(P90, **SKETCHED), "quantile_over_time(0.9, x[5m])"),
    ("longer-window", case(P90, **SKETCHED), "quantile_over_time(0.9, x[20m])"),
    ("fresh-panes", case("sum(x)"), "min_over_time(x[5m])"),
    ("longer-window-rollup", case("rate(c[2m])", **PANES), "rate(c[1h])"),
    ("other-quantile", case(P90, **SKETCHED), "quantile_over_time(0.5, x[10m])"),
    ("other-quantile", case(P90), "quantile_over_time(0.5, x[10m])"),
    ("other-statistic", case("rate(c[5m])", **PANES), "increase(c[5m])"),
    ("outer-over-result", case(SUM), f"sum by (job) ({SUM})"),
    ("slower-repeat", case(SUM, **PANES), SUM),
    ("smaller-topk", case("topk(5, x)"), "topk(4, x)"),
    ("union-of-selections", case(*PARTS, **RAW), "sum(x)"),
    ("ratio-over-result", case("x", **RAW), "x / on () group_left () sum(x)"),
    ("rate-increase", case("sum(rate(c[5m]))"), "sum(increase(c[5m]))"),
    ("narrower-scan", case(SUM, **RAW), 'mad_over_time(x{job="a"}[10m])'),
    ("filtered-fill", case(SUM, **PANES), 'max_over_time(x{job="a"}[10m])'),
    ("average-from-parts", case("sum(x)", "count(x)", **RAW), "avg(x)"),
    ("fused-aggregation", case(SUM), f"sum by (job) ({SUM})"),
    ("ragged-window", case("increase(c[5m])"), "increase(c[1d])"),
    ("range-from-kept-steps", case("sum(x)"), "sum(x)"),
]


def built(name, tried):
    before = Trial(tried).original.plan
    return before, build(BY_NAME[name], tried.workload, before, Chooser(tried.choices))


def test_every_witness_has_an_example():
    assert {name for name, _, _ in DERIVATIONS} == BY_NAME.keys() - {"closed-window"}


@pytest.mark.parametrize(("name", "tried", "text"), DERIVATIONS)
def test_a_witness_keeps_the_plan_and_answers_its_query(name, tried, text):
    before, (_, plan) = built(name, tried)
    assert plan.workload.queries[-1].expr == lower(text)
    for old, new in zip(before.nodes, plan.nodes[: len(before.nodes)], strict=True):
        if new.placement.lifetime is Lifetime.ONE_EVALUATION:
            old = replace(old, placement=replace(old.placement, lifetime=Lifetime.ONE_EVALUATION))
        assert new == old
    data = Recipe((("1", "7", "gap", "0.1", "reset", "250"),), shift=1)
    derived = Rehearsal(plan.workload, data).checks(plan)[-1]
    assert derived.breach is None
    assert derived.compared > 0


@pytest.mark.parametrize("name", ["exact-duplicate", "looser-accuracy"])
def test_the_same_result_again_is_free(name):
    before, (_, plan) = built(name, case(SUM))
    assert plan_cost(plan) == plan_cost(before)


def test_a_query_derived_from_a_sketch_asks_for_just_that_sketch():
    target = {"max_error": 0.05, "metric": "relative"}
    _, (document, _) = built("shorter-window", case(P90, accuracy=target, deployment=NO_RAW))
    assert document["queries"][-1]["accuracy"]["max_error"] == pytest.approx(0.05, rel=2e-3)


def test_an_average_rolls_up_from_its_state():
    tried = case("stddev by (job, zone) (x)", "stdvar by (job, zone) (x)", **RAW)
    _, (_, plan) = built("coarser-grouping", tried)
    assert any(isinstance(node.computation.operator, op.Regroup) for node in plan.nodes)
    assert breach(plan, Recipe()) is None


@pytest.mark.parametrize(
    ("name", "tried"),
    [
        ("coarser-grouping", case("quantile by (job) (0.9, x)")),
        ("filter-on-group-key", case('{__name__=~"x|c"}')),
        ("slower-repeat", case(SUM, phase=None)),
        ("longer-window-rollup", case("rate(c[2m])", phase=None, **PANES)),
        ("ragged-window", case(SUM, **PANES)),
        ("range-from-kept-steps", case("x offset -1m")),
    ],
)
def test_a_witness_does_not_apply_where_it_would_be_wrong(name, tried):
    assert checked(name, tried) is None


ABSENCES = [
    ("tumbling_panes", "longer-window", case(SUM)),
    ("tumbling_panes", "fresh-panes", case("sum(x offset 1h)")),
    ("closed_windows", "closed-window", sql_case("SELECT count(*) FROM {t} WHERE {w}")),
    ("kept_steps", "range-from-kept-steps", case("sum(mad_over_time(x[5m]))")),
    ("rollup", "filter-on-group-key", case("sum by (job) (x)")),
    ("rollup", "common-group", case("x", **RAW)),
    ("rollup", "coarser-grouping", case("max by (job, zone) (x)", interval="1m", **PANES)),
    (
        "shared_scan",
        "narrower-scan",
        case("mad_over_time(x[1m])", interval="15s", choices=(1,), **RAW),
    ),
    ("union", "union-of-selections", case("abs(x)", interval="1m", **PANES)),
    ("ragged_edges", "ragged-window", case(SUM)),
    ("coarser_panes", "longer-window-rollup", case(SUM, **PANES)),
    ("rate_increase", "rate-increase", case("sum(rate(c[5m]))")),
    ("avg_from_sum_count", "average-from-parts", case("avg_over_time(x[10m])")),
    ("smaller_topk", "smaller-topk", case("topk(5, x)", **PANES)),
    ("fuse", "fused-aggregation", case("rate(c[10m])", interval="15s", **PANES)),
]


def test_every_reuse_rule_has_a_witness():
    reuse = {r.name for r in RULES.values() if r.stage == "pass2" and r.engine is Engine.BUNDLED}
    assert reuse <= {rule for rule, _, _ in ABSENCES}


@pytest.mark.parametrize(("rule", "name", "tried"), ABSENCES)
def test_a_witness_shows_a_missing_rule(rule, name, tried):
    assert checked(name, tried).verdict is Verdict.HOLDS
    outcome = checked(name, tried, rule)
    assert outcome.verdict is Verdict.VIOLATED
    assert plan_cost(outcome.plans["witness"]) < plan_cost(outcome.plans["selected"])


def test_an_invalid_witness_is_a_crash():
    def mean_of_means(site, choose):
        whole = Expr(op.Aggregate("avg"), site.result.inputs)
        return Derived(site.add(whole, op.Aggregate("avg"), site.index))

    relation = witnessed(Witness("wrong", "", mean_of_means))
    with pytest.raises(InvalidWitnessError, match="does not give avg"):
        relation.check(Trial(case("avg by (job) (x)")))


def test_witnesses_owe_nothing_to_the_rules():
    imported = {
        f"{node.module}.{name.name}"
        for path in (ROOT / "fuzz" / "witnesses").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    banned = (
        "planner.optimizer.rules",
        "planner.optimizer.validation",
        "planner.optimizer.memo",
        "planner.optimizer.physical",
    )
    assert {each for each in imported if each.startswith(banned)} == {
        "planner.optimizer.validation.plan.validate_plan"
    }


@pytest.mark.parametrize("style", [PLAIN, UNUSUAL])
@pytest.mark.parametrize(
    "text",
    [
        "max_over_time((x offset 1m)[10m:1500ms] offset -2h @ 12.5)",
        'timestamp(x{a=~"\\\\d+\\n"} @ end()) - time()',
        "(-2) ^ -x > bool NaN",
        "-(x) % -Inf",
        'absent(x{a="1",b!="2"}) or absent_over_time(x{a="1"}[1m])',
        'count_values without (a, b) ("v", x) / ignoring (v) group_right (a) y',
        "topk(scalar(y), x)",
        '{"a.b", "c d"="e"}',
        'info(x, {a=~".+"})',
        '"text"',
    ],
)
def test_what_is_written_lowers_to_the_same_expression(text, style):
    assert lower(promql(lower(text), style)) == lower(text)


@pytest.mark.parametrize("style", [PLAIN, UNUSUAL])
@pytest.mark.parametrize("text", ['x{a="1" or b="2"}', "distinct_over_time(x[1m])"])
def test_what_promql_cannot_say_is_written_as_metricsql(text, style):
    expr = lower(text, metricsql=True)
    assert lower(text_keys(expr, style)["metricsql"], metricsql=True) == expr


def test_real_queries_are_written_back_as_they_were_read(real_files):
    queries = load_workload([real_files / "rules"]).queries
    exprs = [query.expr for query in queries if query.usage.promql and not query.usage.scope_keys]
    assert len(exprs) > 100
    for expr in exprs:
        scans = [each.operator for each in walk(expr) if isinstance(each.operator, op.Scan)]
        datasource = scans[0].selection.datasource if scans else ""
        assert lower(promql(expr, UNUSUAL), datasource=datasource) == expr
