import re

import pytest

from planner.cardinality import Estimator
from planner.errors import InputError
from planner.frontend.promql import lower
from planner.importers import load_workload
from planner.ir.facts import Source
from planner.ir.schedule import Schedule
from planner.ir.time import MINUTE, SECOND
from planner.ir.workload import Origin


def rules(*entries, **group):
    return {"groups": [{"name": "g", **group, "rules": list(entries)}]}


def record(name, expr, **labels):
    return {"record": name, "expr": expr, "labels": labels}


def test_each_group_is_its_own_context(load):
    workload = load("""
        groups:
          - name: a
            rules:
              - alert: Down
                expr: |
                  # Comments are fine.
                  up == 0
                labels: {severity: page, host: "{{ $labels.host }}"}
          - name: b
            interval: 30s
            query_offset: 1m
            labels: {team: no}
            rules:
              - {record: objective, expr: 0.95, labels: {version: 1.10, "on": true}}
              - {record: copy, expr: up}
        ---
        kind: PrometheusRule
        spec:
          groups:
            - {name: c, eval_offset: 10s, rules: [{alert: Down, expr: up == 0}]}
        ---
        groups:
        ---
        kind: Service
    """)
    b = Schedule(30 * SECOND, group="w.yaml#b")
    assert [(query.id, query.expr, query.schedule) for query in workload.queries] == [
        ('w.yaml#a/Down{severity="page"}', lower("up == 0"), Schedule(MINUTE, group="w.yaml#a")),
        ('w.yaml#b/objective{on="true",team="no",version="1.10"}', lower("0.95"), b),
        ('w.yaml#b/copy{team="no"}', lower("up offset 1m"), b),
        ("w.yaml#c/Down", lower("up == 0"), Schedule(MINUTE, 10 * SECOND, group="w.yaml#c")),
    ]
    assert workload.queries[0].origin == Origin("w.yaml", 5)


def test_other_languages_and_empty_groups_are_not_queries(load):
    workload = load("""
        groups:
          - {name: logs, type: vlogs, rules: [{record: a, expr: "* | stats count()"}]}
          - {name: old, type: graphite, rules: [{alert: B, expr: sumSeries(a.b)}]}
          - {name: empty, rules: }
          - {name: none}
    """)
    assert (workload.queries, workload.provenance.skipped) == ((), ())
    assert workload.provenance.not_queries == {"other_language": 2}


def test_a_bad_rule_is_skipped_unless_strict(load):
    file = rules(record("a", "lagg(x[1h])"), record("b", "x[5m]"), {"alert": "C"}, record("d", "x"))
    workload = load(file)
    assert [query.id for query in workload.queries] == ["w.yaml#g/d"]
    assert [(each.id, each.reason_code) for each in workload.provenance.skipped] == [
        ("w.yaml#g/a", "unknown_function"),
        ("w.yaml#g/b", "wrong_result_type"),
        ("w.yaml#g/C", "syntax_error"),
    ]
    with pytest.raises(InputError, match=r"w.yaml:1: query `w.yaml#g/a`: .*lagg\(x"):
        load(file, strict=True)


def test_a_misspelt_interval_is_pointed_out(load):
    (warning,) = load(rules(record("a", "x"), intervall="5s")).provenance.warnings
    assert warning.endswith("did you mean `interval`?")


def test_ids_have_a_hash_only_where_they_collide_and_ignore_order(load):
    entries = [record("r", "x", a="1"), record("r", "x"), record("r", "y")]
    forward, backward = (
        {query.id: query.text for query in load(rules(*each)).queries}
        for each in (entries, entries[::-1])
    )
    assert forward == backward
    spelled = [re.sub("~[0-9a-f]{8}$", "~HASH", name) for name in forward]
    assert spelled == ['w.yaml#g/r{a="1"}', "w.yaml#g/r~HASH", "w.yaml#g/r~HASH"]


def test_identical_rules_get_distinct_ids(load):
    alerts = [{"alert": "A", "expr": "x", "for": wait} for wait in ("1m", "5m", "5m")]
    ids = [query.id for query in load(rules(*alerts)).queries]
    assert ids == ["w.yaml#g/A~1m", "w.yaml#g/A~5m", "w.yaml#g/A~5m~2"]


def series(workload, text):
    return Estimator(workload.facts).shape(lower(text)).series


def test_a_recorded_metric_is_the_union_of_its_rules(load):
    workload = load(
        rules(
            {"alert": "A", "expr": "top"},
            record("top", 'max_over_time(r{kind="wide"}[1h])'),
            record("r", "sum by (job, code) (rate(x_total[5m]))", kind="wide"),
            record("r", "sum by (job) (y)", kind="narrow"),
            record("r", "sum(z)"),
            interval="30s",
        )
    )
    assert series(workload, "r") == 100 + 10 + 1
    assert series(workload, 'r{kind="narrow"}') == 10
    assert series(workload, 'r{kind=~"w.*",code="500"}') == 10
    (top,) = workload.facts.metrics["", "top"]
    assert (top.series, top.sample_interval, top.non_negative) == (100, 30 * SECOND, True)
    assumed = {name for each in workload.provenance.assumptions for name in each.subjects}
    assert assumed == {"x_total", "y", "z"}


def test_a_long_chain_of_rules_resolves_and_stays_finite(load):
    chain = [record(f"r{n + 1}", f"r{n} or r{n} offset 1m") for n in range(1100)]
    workload = load(rules(*chain[::-1]))
    assert series(workload, "r3") == 8000
    assert series(workload, "r1099") == 1e15


def test_rules_in_a_cycle_get_the_defaults(load):
    workload = load(rules(record("a", "sum(b)"), record("b", "sum(a)")))
    assert workload.facts.metrics["", "a"] == (Source(sample_interval=MINUTE),)
    (warning,) = workload.provenance.warnings
    assert "a, b read their own output" in warning


def test_static_labels_can_break_a_cycle(load):
    entries = record("r", "sum by (job) (x)", step="1"), record("r", 'r{step="1"}', step="2")
    workload = load(rules(*entries))
    assert workload.provenance.warnings == ()
    assert series(workload, 'r{step="2"}') == 10


def test_declared_facts_beat_the_estimate(write, load):
    write("r.yml", rules(record("r", "sum(x)"), {"alert": "A", "expr": "r"}, interval="2m"))
    workload = load("{include: r.yml, sources: {r: {series: 7}}}")
    assert workload.facts.metrics["", "r"] == (Source(7, 2 * MINUTE),)


def test_a_groups_offset_is_reported_so_that_a_diff_can_blame_it(tmp_path):
    path = tmp_path / "rules.yml"
    path.write_text("groups: [{name: g, query_offset: 1m, rules: [{record: r, expr: x}]}]")
    assert load_workload([path]).queries[0].settings == "offset 1m"


def test_a_rule_knows_its_role_and_where_its_text_stands(write):
    text = "# é😀\r\ngroups:\r\n- name: g\r\n  rules:\r\n  - {record: r, expr: 'a + b'}\r\n"
    path = write("r.yml", "")
    path.write_bytes((text + "  - {alert: A, expr: c > 1}\r\n").encode("utf-8-sig"))
    usages = [query.usage for query in load_workload([path]).queries]
    saved = path.read_bytes().decode("utf-8-sig")
    assert [(each.role, saved[slice(*each.span)]) for each in usages] == [
        ("recording rule", "'a + b'"),
        ("alert", "c > 1"),
    ]


def test_a_rule_that_is_not_promql_is_read_as_metricsql(load):
    workload = load(
        rules(record("a", 'x{a="1" or b="2"}'), record("b", "rate(x)"), record("c", "x"))
    )
    assert [query.usage.promql for query in workload.queries] == [False, True]
    assert [each.reason_code for each in workload.provenance.skipped] == ["unsupported"]
