import re

import pytest

from planner.errors import InputError
from planner.frontend.promql import lower
from planner.importers import Expectation, load_case, load_workload, parse_duration
from planner.ir.deployment import Deployment, UnitCosts
from planner.ir.facts import Source
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.selection import Matcher, MatchOp
from planner.ir.target import ErrorKind, Scope, Target
from planner.ir.time import HOUR, MINUTE, SECOND
from planner.ir.workload import Assumption, Origin, Query


def test_every_query_key(load):
    workload = load("""
        queries:
          - id: p99
            promql: quantile_over_time(0.99, x[10m])
            every: 1m
            phase: 10s
            group: api
            datasource: eu
            range: {span: 1h, step: 30s}
            accuracy: {max_error: 1e-3, failure_probability: 0, metric: rank, scope: whole_result}
    """)
    text = "quantile_over_time(0.99, x[10m])"
    schedule = Schedule(MINUTE, 10 * SECOND, range=RangeEvaluation(HOUR, 30 * SECOND), group="api")
    target = Target(0.001, 0, ErrorKind.RANK, Scope.WHOLE_RESULT)
    expr = lower(text, datasource="eu")
    assert workload.queries == (Query("p99", text, expr, schedule, target, Origin("w.yaml", 3)),)


def test_a_query_overrides_its_defaults(load):
    workload = load("""
        defaults: {every: 1m, phase: 5s, accuracy: {max_error: 0.1}}
        queries:
          - {promql: x}
          - {promql: x, rate: 0.2, accuracy: exact}
          - {promql: x, every: once}
          - {promql: x, phase: null}
    """)
    assert [(query.id, query.schedule, query.target) for query in workload.queries] == [
        ("q1", Schedule(MINUTE, 5 * SECOND), Target(0.1)),
        ("q2", Schedule(rate=0.2), None),
        ("q3", Schedule(), Target(0.1)),
        ("q4", Schedule(MINUTE), Target(0.1)),
    ]


def test_deployment(load):
    workload = load("""
        deployment:
          raw_retained: no
          families: [kll]
          evaluation_interval: 30s
          lookback: 1m
          unit_costs: {read_sample: 1e-3, open_series: 0}
        queries: [{promql: "x[1h:]"}]
    """)
    assert workload.deployment == Deployment(
        raw_retained=False,
        families=frozenset({"kll"}),
        evaluation_interval=30 * SECOND,
        lookback=MINUTE,
        unit_costs=UnitCosts(read_sample=0.001, open_series=0),
    )
    assert workload.queries[0].expr == lower("x[1h:30s]", lookback=MINUTE)


def test_sources_fall_back_on_defaults_and_then_on_assumptions(load):
    workload = load("""
        source_defaults: {series: 50}
        sources:
          x: {sample_interval: 1s, labels: {job: 5}, selectors: {'{job="api"}': 12}}
          level_total: {type: gauge}
        queries:
          - {promql: "x + level_total + rate(used[5m]) + named_total + plain", every: 1m}
    """)
    api = frozenset({Matcher("job", MatchOp.EQUAL, "api")})
    counter = Source(50, counter=True, non_negative=True)
    assert {name: source for (_, name), (source,) in workload.facts.metrics.items()} == {
        "x": Source(50, SECOND, labels={"job": 5}, selectors={api: 12}),
        "level_total": Source(50),
        "used": counter,
        "named_total": counter,
        "plain": Source(50),
    }
    assert workload.provenance.assumptions == (
        Assumption("a counter, by its name or use", ("named_total", "used")),
        Assumption(
            "a sample every 15s, 10 values per label",
            ("level_total", "named_total", "plain", "used"),
        ),
    )


def test_a_misspelt_source_is_pointed_out(load):
    workload = load("{sources: {latancy: {series: 5}}, queries: [{promql: latency}]}")
    assert workload.provenance.warnings == (
        "no query reads the source `latancy`; did you mean `latency`?",
    )


def test_files_add_their_facts_together(write):
    paths = [
        write("a.yaml", "{sources: {x: {sample_interval: 60s}}, queries: [{promql: x}]}"),
        write("b.json", {"sources": {"x": {"sample_interval": "1m", "series": 7}}}),
    ]
    workload = load_workload(paths)
    assert workload.facts.metrics["", "x"] == (Source(7, MINUTE),)
    declared = {"sources": {"x": {"sample_interval": "1m", "series": 7}}}
    assert workload.provenance.declared == declared
    with pytest.raises(
        InputError, match=r"c.yaml:1: `sources.x.series` is 8 here, but 7 at b.json"
    ):
        load_workload([*paths, write("c.yaml", "sources: {x: {series: 8}}")])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("evry: 1m", "unknown key `evry`; did you mean `every`?"),
        ("every: 0s", "longer than zero"),
        ("every: -1m", "not a duration"),
        ("every: 60", "not a duration"),
        ("every: 1:30", "not a duration"),
        ("every: 1000y", "limit of 100 years"),
        ("every: 0.5ms", "whole number of milliseconds"),
        ("every: 1m, rate: 2", "not both"),
        ("every: 1m, every: 2m", "given twice"),
        ("rate: 0", "must be a number"),
        ("rate: .nan", "must be a number"),
        ("rate: 1e999", "must be a number"),
        ("phase: 0s", "needs `every"),
        ("rate: 1, phase: 0s", "needs `every"),
        ("range: {span: 1h}", "`step` is missing"),
        ("accuracy: 0.01", "max_error: 0.01"),
        ("accuracy: {max_error: 0}", "must be a number"),
        ("accuracy: {max_error: 1}", "below 1"),
        ("accuracy: {max_error: 0.1, failure_probability: 1}", "below 1"),
        ("accuracy: {max_error: 0.1, metric: ranked}", "one of rank, relative"),
        ("id: q1", "already used at w.yaml:2"),
        ("id: [a]", "must be text"),
        ("sql: select 1", "give `promql` or `sql`, not both"),
        ("dialect: mysql", "no SQL dialect 'mysql'; give one of clickhouse, duckdb, postgres"),
        ("dialect: duckdb", "`dialect` is for `sql`"),
    ],
)
def test_a_bad_query_key_is_an_error_at_its_line(load, keys, cause):
    with pytest.raises(InputError, match=rf"^w.yaml:3: .*{re.escape(cause)}"):
        load(f"queries:\n- promql: x\n- {{promql: x, {keys}}}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("querys: []", "did you mean `queries`?"),
        ("queries: [up]", "- promql: up"),
        ("queries: [{every: 1m}]", "needs `promql`"),
        ("queries: [{promql: 'sum('}]", "query `q1`: a ( is never closed, in: sum("),
        ("queries: [{promql: 'x[5m]', range: {span: 1h, step: 1m}}]", "not a matrix"),
        ("sources: {x: {series: 0.5}}", "must be a number from 1"),
        ("source_defaults: {series: 0}", "must be a number from 1"),
        ("""sources: {'{"x"}': {series: 1}}""", "nor a selector without one"),
        ("sources: {x: {series: 1e30}}", "must be a number from 1"),
        ("sources: {x: {labels: {job: -1}}}", "must be a number from 1"),
        ("sources: {x: {non_negative: maybe}}", "true or false"),
        ("sources: {x: {selectors: {job: 1}}}", "not a list of matchers"),
        ("sources: {x: {series: 5, selectors: {'{a=\"b\"}': 6}}}", "at most the source's 5"),
        ("queries: [{sql: select 1}]", "needs a `dialect`"),
        ("queries: [{sql: select 1, dialect: duckdb, range: {span: 1h, step: 1m}}]", "no `range`"),
        ("queries: [{sql: select (, dialect: duckdb}]", "query `q1`: this is not duckdb SQL"),
        ("queries: [{promql: 'median_over_time(x[1m])'}]", "median_over_time"),
        ("sources: {t: {type: table, series: 5}}", "`series` is for metrics"),
        ("sources: {t: {type: gauge, rows: 5}}", "must be `table`"),
        ("sources: {t: {rows_per_second: 0}}", "must be a number"),
        ("sources: {t: {columns: [a, b]}}", "must be a mapping"),
        ("sources: {t: {columns: {a: strnig}}}", "must be a SQL type"),
        ("sources: {t: {columns: {a: {distinct: 5}}}}", "`a` of `t` needs a `type`"),
        ("sources: {t: {columns: {a: {type: int, distnct: 5}}}}", "did you mean `distinct`?"),
        ("sources: {t: {time_column: tss, columns: {ts: timestamp}}}", "did you mean `ts`?"),
        ("sources: {t: {time_column: a, columns: {a: text}}}", "must be a timestamp"),
        ("source_defaults: {type: table}", "one of gauge, counter"),
        ("deployment: {engine: promtheus}", "one of bundled, prometheus"),
        ("deployment: {unit_costs: {read_samples: 1}}", "did you mean `read_sample`?"),
        ("deployment: {unit_costs: {read_sample: -1}}", "must be a number from 0"),
        ("dashboards: {open_share: 33}", "must be a number"),
        ("expect: {shared: [a, b]}", "[[a, b]]"),
        ("snapshot: all", "one of stages, summary"),
    ],
)
def test_a_bad_file_is_an_error_at_its_line(load, text, cause):
    with pytest.raises(InputError, match=rf"^w.yaml:2: .*{re.escape(cause)}"):
        load(f"# a comment\n{text}")


def test_facts_alone_are_no_workload(load):
    with pytest.raises(InputError, match=r"w\.yaml: there are no queries"):
        load("sources: {x: {series: 5}}")


def test_a_case(write):
    text = """
        why: To show a thing.
        snapshot: summary
        queries: [{id: p99, promql: x}, {id: p50, promql: x}]
        expect: {status: optimal, sketches: [], rules_used: [kll], shared: [[p99, p50]]}
    """
    case = load_case(write("case.yaml", text))
    assert (case.why, case.snapshot) == ("To show a thing.", "summary")
    assert case.expect == Expectation("optimal", (), ("kll",), shared=(("p99", "p50"),))
    with pytest.raises(InputError, match="no query has the id `p500`; did you mean `p50`"):
        load_case(write("case.yaml", text.replace("p50]", "p500]")))


@pytest.mark.parametrize("text", ["", "5", "m", "1m1h", "5 m", "5M", "1e3s", "٣s"])
def test_what_is_not_a_duration(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)
