import json
from dataclasses import replace

import pytest

from planner import operators as op
from planner import validate_plan
from planner.checking.answers import check
from planner.checking.generated import default_period, generate
from planner.compile.split import compile_plan
from planner.documents.bounds import write_bounds
from planner.errors import InvariantError
from planner.frontend.promql import lower
from planner.functions import AGGREGATIONS
from planner.importers import load_workload
from planner.ir.plan import Computation
from planner.ir.selection import Grouping, Matcher, Matching, MatchOp
from planner.optimizer.selection.program import Program
from planner.optimizer.validation.derivation import derivation_problem
from tests.building import ROOT, command, cost, planned, summary, workload

HEAPS = "exact_accumulator,count_min_heap,count_sketch_heap"
SLOW = {"sample_interval": "15s"}


def test_the_layering_example_has_24_choices_and_as_many_whole_dags():
    flags = ("--only-rules", HEAPS, "--run-until", "stage1_pass1", "--max-candidates", 100)
    done = command("plan", "--example", "planner-layering-1", "--format", "json", *flags)
    stages = json.loads(done.stdout)
    dags = stages["stage1_logical_asap_optimization"]["candidates"]
    assert stages["memo"]["enumeration"]["count"] == 2 * 2 * 2 * 3
    assert len({json.dumps(dag) for dag in dags}) == len(dags) == 24
    for dag in dags:
        ids = [node["id"] for node in dag["nodes"]]
        assert all(c in ids[:n] for n, node in enumerate(dag["nodes"]) for c in node["children"])
        read = {child for node in dag["nodes"] for child in node["children"]}
        assert set(ids) - read == set(dag["roots"].values())


def test_the_layering_examples_queries_share_their_input_and_the_heap_is_fused():
    stages = json.loads(
        command("plan", "--example", "planner-layering-1", "--format", "json").stdout
    )
    assert {"result": "http_requests_total", "queries": ["rate", "top"]} in stages["summary"][
        "shared"
    ]
    groups = {group["id"]: group for group in stages["memo"]["steps"][-1]["groups"]}
    root = stages["stage0_logical"]["roots"]["top"]
    (index,) = stages["memo"]["selected_candidates"][root]
    (picked,) = (each for each in groups[root]["candidates"] if each["id"] == index)
    assert [groups[g]["operator"] for g in picked["fused_groups"]] == ["Function(sum_over_time(_))"]
    assert picked["input_requirements"][0].endswith("heap=10)")


def test_thirty_days_every_30s_cost_a_twentieth_and_give_the_baselines_answers():
    loaded = workload("sum(increase(c_total[30d]))", every="30s", phase=None, source=SLOW)
    run = planned(loaded)
    assert cost(loaded) <= summary(loaded)["baseline_cost_per_second"] / 20
    start, end = default_period(loaded)
    samples = generate(loaded, start, end, 1).samples
    (checked,) = check(compile_plan(run.plan), samples, start, end)
    assert checked.compared > 0
    assert not checked.breached


@pytest.mark.parametrize(
    "queries",
    [
        ("rate(x[1m])", "increase(x[1m])"),
        ('x{a="1"}', 'x{a!="1"}', "x"),
        ('sum(x{a=~"1|2"})', 'sum(x{a=~"2|1"})'),
    ],
)
def test_results_that_follow_from_each_other_are_not_made_from_nothing(queries):
    loaded = workload(*queries, source=SLOW, deployment={"keep_results": False, "ingestion": False})
    run = planned(loaded)
    assert run.space.later_producers(run.space.producers)
    assert validate_plan(run.plan) == []
    assert cost(loaded) == pytest.approx(cost(loaded, search="exhaustive"))


def test_a_bound_that_could_cost_optimality_is_reported():
    two = workload("sum by (a) (x)", "sum by (b) (x)")
    assert summary(two)["bounds_hit"] == []
    three = workload("sum by (a) (x)", "sum by (b) (x)", "sum by (c) (x)", source={"series": 10**6})
    (bound,) = summary(three)["bounds_hit"]
    assert bound.startswith("rollup offers only one finest common group")


def test_a_querys_own_pane_width_outlives_the_bound_on_shared_ones():
    primes = [2, 3, 5, 7, 11, 13]
    whole = 30030
    queries = [
        {"promql": f"sum_over_time(x[{whole // p}s])", "every": f"{whole // p}s"} for p in primes
    ]
    run = planned(
        workload(*queries),
        rules=["exact_accumulator", "tumbling_panes"],
        run_until="stage1_pass2",
    )
    stores = [c.computation for c in run.memos[-1].candidates() if c.computation.is_store]
    assert {whole // p * 1000 for p in primes} <= {store.layout.step for store in stores}
    assert len(stores) <= len(primes) + 16
    assert "tumbling_panes offers only 16 shared widths" in write_bounds(run.bounds_hit)[0]


def only(label, value):
    return op.KeyFilter((Matcher(label, MatchOp.EQUAL, value),))


@pytest.mark.parametrize(
    ("result", "operator", "sources", "sound"),
    [
        ('sum by (a) (x{a="1"})', only("a", "1"), ["sum by (a) (x)"], True),
        ('sum by (a) (x{b="1"})', only("b", "1"), ["sum by (a) (x)"], False),
        ('sum by (a) (x{a="1"})', only("a", "2"), ["sum by (a) (x)"], False),
        ('x{a="1"}', only("a", "1"), ['x{b="1"}'], False),
        ('x{a=""}', only("a", ""), ['x{a=~".+"}'], False),
        ('topk(3, x{a="1"})', only("a", "1"), ["topk(3, x)"], False),
        ('histogram_quantile(1, x{le="1"})', only("le", "1"), ["histogram_quantile(1, x)"], False),
        ("count(x)", op.Aggregate("sum"), ["count by (a) (x)"], True),
        ("count(x)", op.Aggregate("count"), ["count by (a) (x)"], False),
        ("avg(x)", op.Aggregate("avg"), ["avg by (a) (x)"], False),
        ("sum by (a) (x)", op.Aggregate("sum", Grouping(("a",))), ["sum without (b) (x)"], True),
        ("sum by (b) (x)", op.Aggregate("sum", Grouping(("b",))), ["sum without (b) (x)"], False),
        ("sum(x)", op.Union("sum"), ['sum(x{a="1"})', 'sum(x{a!="1"})'], True),
        ("sum(x)", op.Union("sum"), ['sum(x{a="1"})', 'sum(x{a="2"})'], False),
        ("sum(x)", op.Union(), ['sum(x{a="1"})', 'sum(x{a!="1"})'], False),
        ("increase(x[1m])", op.Binary("*", (None, 60.0)), ["rate(x[1m])"], True),
        ("count(increase(x[1m]))", op.Binary("*", (None, 60.0)), ["count(rate(x[1m]))"], False),
        ("topk(3, x)", op.Aggregate("topk", arguments=(3.0, None)), ["topk(2, x)"], False),
        ("max(sum by (a) (x))", op.Aggregate("max"), ["x"], False),
        ('x{a=~"5.."}', only("a", "500"), ["x"], False),
        ('x{a="500"}', only("a", "500"), ['x{a=~"5.."}'], True),
        ("sum(x)", op.Union("sum"), ['sum(x{a=~"1|2"})', 'sum(x{a!="1"})'], False),
        ("count(x)", op.Union("count"), ['count(x{a="1"})', 'count(x{a!="1"})'], False),
        ("x", op.Binary("*", (None, 1.0)), ["x"], False),
        ("rate(x[1m])", op.Function("irate"), ["x[1m]"], False),
        ("irate(x[5m])", op.Function("irate"), ["x[1m]"], False),
        ("abs(x)", op.Function("abs"), ["y"], False),
        ("a - b", op.Binary("-", matching=Matching()), ["b", "a"], False),
        ("avg(x)", op.Binary("/", matching=Matching()), ["count(x)", "sum(x)"], False),
        # No rule has these three, and nothing shows them wrong.
        ("a + b", op.Binary("+", matching=Matching()), ["b", "a"], True),
        ("min(x)", op.Function(op.NEGATE), ["max(-x)"], True),
        ("sum(x * 8)", op.Binary("*", (None, 8.0)), ["sum(x)"], True),
    ],
)
def test_only_sound_rewrites_are_valid(result, operator, sources, sound):
    step = Computation(lower(result), operator, tuple(map(lower, sources)))
    assert (derivation_problem(step) is None) == sound


@pytest.mark.parametrize(
    ("name", "wrong", "queries"),
    [
        ("count", "count", ["count by (a) (x)", "count(x)"]),
        ("avg", "avg", ["avg by (a) (x)", "avg(x)"]),
        ("min", "max", ['min(x{a="1"})', 'min(x{a!="1"})', "min(x)"]),
    ],
)
def test_a_mistake_in_a_rules_identity_is_not_repeated_by_the_validator(
    monkeypatch, name, wrong, queries
):
    monkeypatch.setitem(AGGREGATIONS, name, replace(AGGREGATIONS[name], combiner=wrong))
    with pytest.raises(InvariantError, match="does not give"):
        planned(workload(*queries))


@pytest.mark.parametrize(
    "queries",
    [
        [f"min by (a, b) (max_over_time(x{{{m}}}[6h]))" for m in ('a="1"', 'a!="1"', "")],
        [f"sum(rate(x{{{m}}}[{w}]))" for m in ('a="1"', "") for w in ("5m", "1h", "6h")],
    ],
)
def test_the_relaxation_is_whole_around_unions_and_ragged_merges(queries, monkeypatch):
    monkeypatch.delattr(Program, "solve_whole")
    run = planned(workload(*queries, source=SLOW, every="30s", phase=None))
    assert run.outcome.selected.found.solves == 1


def test_a_part_with_no_complement_is_reported_as_a_bound():
    (bound,) = summary(workload("sum(x)", 'sum(x{a="1"})'))["bounds_hit"]
    assert bound.startswith("union offers only parts that are wanted anyway")
    assert summary(workload("sum(x)", 'sum(x{a="1"})', 'sum(x{a!="1"})'))["bounds_hit"] == []


@pytest.mark.parametrize(
    ("rest", "sound"),
    [("by (a) (x)", True), ("without (a) (rate(x[1m]))", True), ("without (a) (x)", False)],
)
def test_an_average_is_a_quotient_only_where_no_metadata_label_is_a_key(rest, sound):
    average, *parts = (lower(f"{name} {rest}") for name in ("avg", "sum", "count"))
    step = Computation(average, op.Binary("/", matching=Matching()), tuple(parts))
    assert (derivation_problem(step) is None) == sound


def test_a_filter_reads_what_another_query_filtered_on_its_way():
    found = summary(load_workload([ROOT / "corpus/rules/rollup/narrowest-source.yaml"]))
    middle = 'group without (zone) (avg_over_time(latency{code!~"b.*"}[10m]))'
    assert {"result": middle, "queries": ["few", "some"]} in found["shared"]


@pytest.mark.parametrize("count", [6, 7])
def test_unrelated_contexts_meet_only_on_a_metric_with_few_selections(count):
    queries = [{"promql": "sum_over_time(x[1d])", "group": "all"}] + [
        {"promql": f'sum_over_time(x{{a="{n}"}}[1d])', "group": f"g{n}"} for n in range(1, count)
    ]
    run = planned(workload(*queries, phase=None), run_until="stage1_pass2")
    meet = any(each.origin == "rollup" for each in run.memos[-1].candidates())
    told = any(hit.rule == "ragged_edges" for hit in run.bounds_hit)
    assert (meet, told) == (count == 6, count == 7)
