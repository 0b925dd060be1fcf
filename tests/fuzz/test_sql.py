"""Relations and witnesses on SQL: what they derive, what they catch, and what they let pass."""

import json
from collections import Counter

import pytest

from fuzz.campaign.drawing import draw
from fuzz.campaign.seeds import seed_queries
from fuzz.case import Chooser, Language, Recipe
from fuzz.relations import RELATIONS, Trial, Verdict
from fuzz.relations.rows import rows_for
from fuzz.relations.running import Rehearsal
from fuzz.relations.sql_editing import layered
from fuzz.strategies import cases
from fuzz.witnesses import WITNESSES
from fuzz.witnesses.witness import build
from planner import plan_cost
from planner.analysis.statistics import accumulator_for
from planner.frontend.sql import filters
from planner.importers import load_document
from planner.optimizer.rules import exact_accumulator
from tests.building import NO_RAW
from tests.fuzz.trials import EVENTS, case, checked, filled, sql_case

BY_NAME = {witness.name: witness for witness in WITNESSES}
NOT_FOR_SQL = {"common-group", "rate-increase", "fused-aggregation", "range-from-kept-steps"}
ONLY_PROMQL = {"reference-agrees", "shapes-observed", "prometheus-agrees", "printed-alike"}
ONLY_PROMQL |= {"refused-alike", "recordings-read", "data-reads-back", "wrong-answers-refused"}
PANES = {"deployment": NO_RAW}
SKETCHED = {"accuracy": {"max_error": 0.05}, **PANES}
RAW = {"deployment": {"ingestion": False, "keep_results": False}}
DATA = Recipe((("1", "7", "gap", "0.1", "250"), ("2", "0")), shift=1)


def select(value, keys="job", where="{w}", more=""):
    group = f"GROUP BY {keys}" if keys else ""
    return f"SELECT {keys and keys + ','} {value} AS a FROM {{t}} WHERE {where} {group} {more}"


def last(minutes):
    return f"ts > now() - INTERVAL {minutes} MINUTE"


SUM, COUNT, P90 = select("sum(v)"), select("count(*)"), select("quantile_cont(v, 0.9)")
TOP = select("count(*)", "client", more="ORDER BY a DESC LIMIT 5")
L2 = "SELECT sqrt(sum(c * c)) FROM (SELECT count(*) AS c FROM {t} WHERE {w} GROUP BY client)"
PARTS = [select("count(*)", "", f"{{w}} AND job = '{job}'") for job in "ab"]

DERIVATIONS = [
    ("exact-duplicate", sql_case(SUM), SUM),
    ("looser-accuracy", sql_case(P90, **SKETCHED), P90),
    ("filter-on-group-key", sql_case(COUNT), select("count(*)", where="{w} AND job = 'a'")),
    (
        "filter-on-group-key",
        sql_case(COUNT, choices=(0, 0, 1)),
        select("count(*)", where="{w} AND job <> 'b'"),
    ),
    ("coarser-grouping", sql_case(select("max(v)", "job, zone")), select("max(v)", "zone")),
    ("shorter-window", sql_case(P90, **SKETCHED), select("quantile_cont(v, 0.9)", where=last(5))),
    ("longer-window", sql_case(SUM), select("sum(v)", where=last(20))),
    ("fresh-panes", sql_case(select("sum(v)", "")), select("min(v)", "", last(5))),
    ("longer-window-rollup", sql_case(COUNT, **PANES), select("count(*)", where=last(60))),
    ("other-quantile", sql_case(P90, **SKETCHED), select("median(v)")),
    ("other-statistic", sql_case(select("var_pop(v)", "")), select("var_samp(v)", "")),
    ("other-statistic", sql_case(select("var_pop(v)"), nulls=True), select("var_samp(v)")),
    ("other-statistic", sql_case(P90, **SKETCHED), select("quantile_disc(v, 0.9)")),
    ("other-statistic", sql_case(L2, **SKETCHED), select("count(DISTINCT client)", "")),
    ("outer-over-result", sql_case(SUM), SUM),
    ("slower-window", sql_case(COUNT, **PANES), select("count(*)", where=last(2))),
    ("slower-repeat", sql_case(SUM, **PANES), SUM),
    ("smaller-topk", sql_case(TOP), TOP.replace("LIMIT 5", "LIMIT 4")),
    (
        "union-of-selections",
        sql_case(*PARTS, **RAW),
        select("count(*)", "", "{w} AND job IN ('a', 'b')"),
    ),
    ("ratio-over-result", sql_case(COUNT, **RAW), COUNT),
    ("narrower-scan", sql_case(SUM, **RAW), select("median(v)", "", "{w} AND job = 'a'")),
    (
        "average-from-parts",
        sql_case(select("sum(v)", ""), select("count(v)", ""), **RAW),
        select("avg(v)", ""),
    ),
    ("filtered-fill", sql_case(SUM, **PANES), select("max(v)", "", "{w} AND job = 'a'")),
    ("ragged-window", sql_case(COUNT), select("count(*)", where=last(1440))),
    ("closed-window", sql_case(COUNT), select("count(*)", where=last(5).replace(">", ">="))),
    (
        "closed-window",
        sql_case(COUNT, **PANES),
        select("count(*)", where=last(5).replace(">", ">=")),
    ),
]


def test_every_witness_has_an_example_or_does_not_apply():
    assert {name for name, _, _ in DERIVATIONS} == BY_NAME.keys() - NOT_FOR_SQL
    assert [name for name in NOT_FOR_SQL if checked(name, sql_case(SUM))] == []
    assert checked("closed-window", case("sum_over_time(x[5m])")) is None


@pytest.mark.parametrize(("name", "tried", "text"), DERIVATIONS)
def test_a_witness_answers_its_query(name, tried, text):
    before = Trial(tried).original.plan
    _, plan = build(BY_NAME[name], tried.workload, before, Chooser(tried.choices))
    (expected,) = load_document(sql_case(text).workload).queries
    assert plan.workload.queries[-1].expr.inputs[0] == expected.expr.inputs[0]
    derived = Rehearsal(plan.workload, DATA).checks(plan)[-1]
    assert derived.breach is None
    assert derived.compared > 0


@pytest.mark.parametrize(
    ("rule", "name", "tried"),
    [
        ("rollup", "filter-on-group-key", sql_case(COUNT)),
        ("ragged_edges", "ragged-window", sql_case(COUNT)),
    ],
)
def test_a_witness_shows_a_missing_rule(rule, name, tried):
    assert checked(name, tried).verdict is Verdict.HOLDS
    outcome = checked(name, tried, rule)
    assert outcome.verdict is Verdict.VIOLATED
    assert plan_cost(outcome.plans["witness"]) < plan_cost(outcome.plans["selected"])


@pytest.mark.parametrize(
    ("test", "dialect"),
    [("job = '12'", "duckdb"), ("arrayReverseSort(x -> -x, [code])[1] = 1", "clickhouse")],
)
@pytest.mark.parametrize("name", ["longer-window", "smaller-topk"])
def test_a_witness_is_silent_where_its_query_cannot_be_written(name, test, dialect):
    assert (
        checked(name, sql_case(select("sum(v)", where="{w} AND " + test), dialect=dialect)) is None
    )


def test_a_statistic_that_has_lost_its_state_is_shown(monkeypatch):
    tried = sql_case(select("var_pop(v)", ""))
    assert checked("other-statistic", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(
        exact_accumulator,
        "accumulator_for",
        lambda operator: None if "_samp" in repr(operator) else accumulator_for(operator),
    )
    assert checked("other-statistic", tried).verdict is Verdict.VIOLATED


def test_each_relation_that_applies_is_often_conclusive():
    """Small cases are quick. Each relation is dropped once it has held twice."""
    plain = (name for name, relation in RELATIONS.items() if not relation.generators)
    strategy, wanted = cases(language=Language.SQL), Counter(dict.fromkeys(plain, 2))
    wanted -= Counter(dict.fromkeys([*NOT_FOR_SQL, *ONLY_PROMQL], 2))
    for number in range(100):
        trial = Trial(draw(strategy, 1, number))
        aggregates = sum(len(q.expr.inputs) for q in load_document(trial.case.workload).queries)
        for name in list(wanted) if aggregates <= 2 else ():
            outcome = RELATIONS[name].check(trial)
            wanted -= Counter({name: bool(outcome and outcome.verdict is Verdict.HOLDS)})
        if not wanted:
            break
    assert not wanted


def test_sketches_are_selected():
    strategy = cases(language=Language.SQL)
    wanted = {"kll", "ddsketch", "hll", "kmv", "univmon", "count_min_heap"}
    for number in range(250):
        drawn = draw(strategy, 1, number)
        if len(queries := drawn.workload["queries"]) <= 2 and "accuracy" in queries[0]:
            wanted -= Trial(drawn).original.rules_selected
        if not wanted:
            break
    assert not wanted


def test_reformatting_changes_the_text_and_not_the_aggregates():
    workload = sql_case(select("sum(v)", "job, zone", "{w} AND job = 'a' AND code > 1")).workload
    before = load_document(workload)
    entry = layered(workload["queries"][0], before.facts.tables)
    assert entry["sql"].startswith("WITH ")
    assert "1 < code" in entry["sql"]
    assert "GROUP BY zone, job" in entry["sql"]
    assert load_document({**workload, "queries": [entry]}).queries[0].expr == before.queries[0].expr


def test_rows_have_the_hard_cases_and_keep_to_their_facts():
    workload = load_document(sql_case(SUM, nulls=True).workload)
    rows = rows_for(workload, Recipe((("-3", "2"),)), 0)[EVENTS]
    times, jobs, zones, codes, clients, numbers = zip(*rows, strict=True)
    assert {None, -600_000, 0} <= set(times)
    assert {-600_001, -599_999} & set(times)
    assert times.count(0) > 1
    assert {None, ""} <= set(jobs) & set(zones)
    assert {v for job, v in zip(jobs, numbers, strict=True) if job == "c"} == {None}
    assert None not in codes + clients
    assert min(filter(None, numbers)) > 0


def test_duckdb_shows_a_wrong_end_of_a_window(monkeypatch):
    tried = sql_case(COUNT)
    assert checked("duckdb-agrees", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(filters, "_End", lambda excluded, end=filters._End: end(not excluded))
    assert checked("duckdb-agrees", tried).verdict is Verdict.VIOLATED
    assert checked("same-answers", tried).verdict is Verdict.HOLDS


def test_seeds_keep_their_language_and_their_tables():
    document = sql_case(SUM, select("uniq(client)"), "SELECT count(*) FROM unknown").workload
    document = json.loads(json.dumps(document).replace(EVENTS, "mine"))
    document["queries"][1]["dialect"] = "clickhouse"
    texts = ["distinct_over_time(x[5m])", "histogram_quantile(0.9, rate(x[5m]))"]
    document["queries"] += [{"metricsql": text, "every": "1m"} for text in texts]
    seeds, left_out = seed_queries(load_document(document))
    assert left_out == 2
    assert [each.get("dialect") for each in seeds] == ["duckdb", "clickhouse", None]
    assert seeds[-1] == {"metricsql": texts[0]}
    drawn = [draw(cases(seeds), 1, number).workload for number in range(30)]
    used = {query.text for each in drawn for query in load_document(each).queries}
    assert {filled(SUM).replace(EVENTS, "mine").strip(), texts[0]} <= used


def test_a_fused_heap_is_credited_to_its_family():
    tried = sql_case(TOP, accuracy={"max_error": 0.05, "metric": "frequency"}, **PANES)
    assert {"fuse", "count_min_heap"} <= Trial(tried).original.rules_selected


def test_a_witness_at_ingestion_time_reads_no_raw_rows():
    cheap_ingestion = {"unit_costs": {"ingestion_weight": 1e-3}}
    assert (
        checked("closed-window", sql_case(COUNT, deployment=cheap_ingestion)).verdict
        is Verdict.HOLDS
    )
