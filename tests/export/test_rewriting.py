"""Which queries are rewritten, and into what."""

import re

import pytest

from planner.backends.prometheus.export.naming import rule_name
from planner.frontend.promql import lower
from planner.optimizer.prometheus.holds import Cause
from tests.export.exporting import dashboard, group, held, inlined, rewriting

RATE = "sum by (job) (rate(x[5m]))"
SLOW = "sum by (job) (rate(x[1d]))"


@pytest.mark.parametrize(
    ("panel", "rewritten"),
    [
        (RATE, f"sum by (job) (<{RATE}>)"),
        (f"{RATE} * 8", f"<{RATE}> * 8"),
        (f"{RATE} > 14.4 * 0.001", f"sum by (job) (<{RATE}>) > (14.4 * 0.001)"),
        ("sum(x / (1 - 0.999))", "sum(<sum(x / (1 - 0.999))>)"),
        (f"topk(3, {RATE} > 1)", f"topk(3, sum by (job) (<{RATE}>) > 1)"),
        ('sum(rate(x{job=~"$job"}[5m]))', f'sum(<{RATE}>{{job=~"${{job}}"}})'),
        (
            'count(x{job=~"[[job]]", k!="v"})',
            'sum(<count by (job) (x{k!="v"})>{job=~"${job}"})',
        ),
        (
            'avg(x{job=~"${job:pipe}"})',
            'sum(<sum by (job) (x)>{job=~"${job:pipe}"})'
            ' / sum(<count by (job) (x)>{job=~"${job:pipe}"})',
        ),
        (
            'quantile by (job) (0.9, x{job=~"$job"})',
            'sum without () (<quantile by (job) (0.9, x)>{job=~"${job}"})',
        ),
        (
            'max without (job, k) (x{job=~"$job"})',
            'max without (job, k) (<max without (k) (x)>{job=~"${job}"})',
        ),
        ('quantile(0.9, x{job=~"$job"})', None),
        ('sum(label_replace(x{job=~"$job"}, "job", "a", "", ""))', None),
        ('sum by (k) (label_replace(x, "k", "${__user.login}", "", ""))', None),
        ('sum({job="a"})', None),
        ('sum by (__name__) (x{k="v"})', None),
        ("sum(x @ end())", None),
        ("sum(x offset -1m)", None),
    ],
)
def test_a_panel_reads_a_new_rule_only_where_that_gives_its_answer(write, panel, rewritten):
    assert inlined(rewriting(write("d.json", dashboard(panel)))) == rewritten


def test_no_new_rule_reads_another_since_vmalert_writes_in_the_background(write):
    panels = ["sum by (a) (rate(x[1h]))", "sum by (a, z) (rate(x[1h]))"]
    found = rewriting(write("d.json", dashboard(*panels)))
    assert [rule.text for rule in found.rules] == ["sum by (a, z) (rate(x[1h]))"]
    assert found.texts["d/1/A"] == "sum by (a) (a_z:x:rate1h)"


def test_a_ratio_is_never_of_two_different_ages(write):
    ratio = 'quantile(0.5, x{job=~"$job"}) / sum(rate(x[5m]))'
    found = rewriting(write("d.json", dashboard(ratio, "sum(rate(x[5m]))")))
    assert list(found.texts) == ["d/2/A"]


@pytest.mark.parametrize(("second", "rewritten"), [("g", "errors / total"), ("h", None)])
def test_a_query_reads_the_rules_of_one_group(write, second, rewritten):
    errors, total = "sum(rate(e[5m]))", "sum(rate(x[5m]))"
    rules = {"g": [("errors", errors)], "h": []}
    rules[second].append(("total", total))
    groups = [group(*each, name=name) for name, each in rules.items()]
    paths = write("r.json", {"groups": groups}), write("d.json", dashboard(f"{errors} / {total}"))
    assert rewriting(*paths, keep_results=False).texts.get("d/1/A") == rewritten


def labelled(expr, **labels):
    return {"record": "r", "expr": expr, "labels": labels}


@pytest.mark.parametrize(
    ("rules", "rewritten"),
    [
        ([("r", RATE)], "sum by (job) (r)"),
        ([labelled(RATE, team="a")], "sum by (job) (r)"),
        ([labelled(RATE, team="a"), labelled("sum(y)", team="b")], 'sum by (job) (r{team="a"})'),
        ([labelled(RATE, team="a"), labelled("sum(y)")], 'sum by (job) (r{team="a"})'),
        ([labelled(RATE), labelled("y", team="b")], 'sum by (job) (r{team=""})'),
        ([labelled(RATE, team="a"), labelled("y")], None),
        ([labelled(RATE, team="a"), labelled("sum(")], None),
        ([("r", RATE), ("r", RATE)], None),
        ([labelled(RATE, job="all")], None),
        ([labelled(RATE, team="{{ .Values.team }}")], "sum by (job) (r)"),
        ([labelled(RATE, team="{{ .Values.team }}"), labelled("sum(y)", team="b")], None),
        ([labelled(RATE, team="a"), labelled("sum(y)", team="{{ .Values.team }}")], None),
        ([("{{ .Values.name }}", RATE)], None),
    ],
)
def test_an_existing_rule_is_read_only_if_its_series_can_be_picked_out(write, rules, rewritten):
    paths = write("r.json", {"groups": [group(*rules)]}), write("d.json", dashboard(RATE))
    found = rewriting(*paths, keep_results=False)
    assert found.texts.get("d/1/A") == rewritten


@pytest.mark.parametrize(
    ("recorded", "panel", "rewritten"),
    [
        (RATE, f"{RATE} * y_info", "sum by (job) (r) * y_info"),
        (RATE, "sum by (team) (rate(x[5m]))", None),
        ("sum(x) / sum(y)", "sum(x) / sum(y)", "sum without (team) (r)"),
    ],
)
def test_a_static_label_is_dropped_before_anything_sees_it(write, recorded, panel, rewritten):
    rules = write("r.json", {"groups": [group(labelled(recorded, team="a"))]})
    found = rewriting(rules, write("d.json", dashboard(panel)), keep_results=False)
    assert found.texts.get("d/1/A") == rewritten


@pytest.mark.parametrize(("job", "reused"), [("db", ["r"]), ("{{ .Values.job }}", [])])
def test_a_rule_is_not_read_while_a_template_may_change_what_it_selects(write, job, reused):
    rules = write("r.json", {"groups": [group(("r", f'sum by (job) (x{{job!="{job}"}})'))]})
    board = write("d.json", dashboard('sum by (job) (x{job="api"})'))
    assert [rule.name for rule in rewriting(rules, board, keep_results=False).reused] == reused


@pytest.mark.parametrize("keys", [{"interval": "5m"}, {"query_offset": "1m"}])
def test_a_rule_that_runs_seldom_or_late_is_not_read(write, keys):
    rules = write("r.json", {"groups": [group(("job:x:rate5m", RATE), **keys)]})
    found = rewriting(rules, write("d.json", dashboard(RATE)))
    assert found.reused == []
    assert found.rules[0].name == "job:x:rate5m_every20s"


@pytest.mark.parametrize(("uids", "reused"), [(["eu"], ["r"]), (["eu", "us"], [])])
def test_a_rule_file_is_taken_to_run_on_the_only_datasource(write, uids, reused):
    panels = [
        {"datasource": {"type": "prometheus", "uid": uid}, "targets": [{"expr": RATE}]}
        for uid in uids
    ]
    rules = write("r.json", {"groups": [group(("r", RATE))]})
    found = rewriting(rules, write("d.json", dashboard(*panels)))
    assert [rule.name for rule in found.reused] == reused


def test_of_two_equal_rules_only_the_later_reads_the_other(write):
    found = rewriting(write("r.json", {"groups": [group(("b", SLOW), ("a", SLOW))]}))
    assert (found.rules, found.texts) == ([], {"r.json#g/a": "sum by (job) (b)"})


def test_alerts_and_what_they_read_get_older_values_only_on_request(write):
    groups = [
        group(("r", SLOW), name="first"),
        group(("fed", f"{SLOW} * 2"), ("relay", "fed"), ("unread", f"{SLOW} * 3"), name="second"),
        group({"alert": "A", "expr": "relay > 1"}, {"alert": "B", "expr": f"{SLOW} > 1"}),
    ]
    path = write("r.json", {"groups": groups})
    assert list(rewriting(path).texts) == ["r.json#second/unread"]
    assert rewriting(path, rewrite_alerts=True).texts == {
        "r.json#g/B": "sum by (job) (r) > 1",
        "r.json#second/fed": "r * 2",
        "r.json#second/unread": "r * 3",
    }


def test_a_rule_that_feeds_an_alert_does_not_even_read_its_own_group(write):
    rules = group(("r", SLOW), ("fed", f"{SLOW} * 2"), {"alert": "A", "expr": "fed > 1"})
    assert rewriting(write("r.json", {"groups": [rules]})).texts == {}


def test_a_rule_never_reads_one_that_runs_less_often(write):
    groups = [group(("r", SLOW)), group(("fast", f"{SLOW} * 2"), name="h", interval="5s")]
    assert rewriting(write("r.json", {"groups": groups})).reused == []


@pytest.mark.parametrize(
    ("panel", "variable", "cause"),
    [
        ("sum(increase(x[$__range]))", None, Cause.VARIABLE),
        ("sum(rate(x[5m] offset $__interval))", None, Cause.VARIABLE),
        ("sum(rate(x[$__rate_interval])) * $__interval_ms", None, Cause.VARIABLE),
        ("max_over_time(sum(rate(x[$__rate_interval]))[1h:$__interval])", None, Cause.VARIABLE),
        ("sum(increase(x[$__interval]))", None, Cause.SPARSE),
        ("sum(rate(x[$v]))", {"type": "interval", "query": "5m,1h"}, Cause.VARIABLE),
        ("sum by ($v) (x)", {"type": "custom", "query": "a,b"}, Cause.VARIABLE),
        ('sum(x{k=~"$v"})', {"type": "constant", "query": "a|b"}, Cause.VARIABLE),
        ('sum(x{class="Outer$Inner"})', None, Cause.VARIABLE),
        ("sum(x{job=~`${job:regex}`})", None, Cause.VARIABLE),
        (RATE, {"type": "adhoc"}, Cause.FILTER),
        (RATE, {"type": "adhoc", "datasource": {"type": "prometheus"}}, Cause.FILTER),
        ({"alert": {"name": "A"}, "targets": [{"expr": RATE}]}, None, Cause.ALERT),
        ({"aliasColors": {RATE: "red"}, "targets": [{"expr": RATE}]}, None, Cause.SERIES_NAME),
        (
            {
                "fieldConfig": {"overrides": [{"matcher": {"options": 'sum(x{job="api"})'}}]},
                "targets": [{"expr": 'sum(x{job="$job"})', "legendFormat": "__auto"}],
            },
            None,
            Cause.SERIES_NAME,
        ),
        ({"timeShift": "1d", "targets": [{"expr": RATE}]}, None, Cause.SHIFT),
        ('sum(rate(x{job="{{ .Values.job }}"}[5m]))', None, Cause.TEMPLATE),
        ("max_over_time(sum(x)[1h:])", None, Cause.SERVER),
        ("sum(holt_winters(x[1h], 0.1, 0.1))", None, Cause.SERVER),
        ('sum(x{a="1" or b="2"})', None, Cause.LANGUAGE),
        ("sum(median_over_time(x[1h]))", None, Cause.LANGUAGE),
    ],
)
def test_a_panel_that_would_change_in_other_ways_is_left_alone(write, panel, variable, cause):
    path = write(
        "d.json", dashboard(panel, variables=[{"name": "v", **variable}] if variable else ())
    )
    assert held(path)["d/1/A"] is cause
    assert rewriting(path).texts == {}


@pytest.mark.parametrize(
    ("keys", "legend", "variable"),
    [
        ({}, "", {"type": "adhoc", "datasource": {"type": "loki"}}),
        ({"aliasColors": {RATE: "red"}}, "{{job}}", None),
        ({"aliasColors": {"api": "red"}, "description": RATE}, "", None),
    ],
)
def test_what_does_not_touch_a_query_does_not_hold_it(write, keys, legend, variable):
    panel = {**keys, "targets": [{"expr": RATE, "legendFormat": legend}]}
    variables = [{"name": "v", **variable}] if variable else ()
    assert "d/1/A" in rewriting(write("d.json", dashboard(panel, variables=variables))).texts


def test_a_panel_with_an_alert_is_rewritten_on_request(write):
    path = write("d.json", dashboard({"alert": {"name": "A"}, "targets": [{"expr": RATE}]}))
    assert "d/1/A" in rewriting(path, rewrite_alerts=True).texts


def test_a_panel_keeps_its_constant(write):
    constant = {"name": "v", "type": "constant", "query": "prod"}
    path = write("d.json", dashboard('sum(rate(x{env="$v"}[5m]))', variables=[constant]))
    path = write("w.json", {"include": ["d.json"], "dashboards": {"viewers": 10}})
    assert inlined(rewriting(path)) == 'sum(<sum by (env) (rate(x[5m]))>{env="${v}"})'


def test_rules_that_share_their_text_by_an_alias_are_left_alone(write):
    rules = f"- {{record: a, expr: &e '{SLOW}'}}\n  - {{record: b, expr: *e}}"
    assert rewriting(write("r.yml", f"groups:\n- name: g\n  rules:\n  {rules}")).texts == {}


def test_a_target_that_is_both_range_and_instant_gets_one_text(write):
    panel = {"targets": [{"expr": RATE, "range": True, "instant": True}]}
    texts = rewriting(write("d.json", dashboard(panel))).texts
    assert texts == dict.fromkeys(["d/1/A", "d/1/A-instant"], "sum by (job) (job:x:rate5m)")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("rate(requests_total[5m])", "series:requests:rate5m"),
        ("sum(requests_total)", "global:requests_total:sum"),
        ("max without (cpu) (avg_over_time(load[1h]))", "without_cpu:load:max_avg1h"),
        ("sum by (job) (instance:requests:rate5m)", "job:requests:sum"),
        ('sum by (job) (rate(x{code=~"5.."}[5m]))', "job:x_code_5xx:rate5m"),
        (
            "sum by (job) (rate(a[5m])) / sum by (job) (rate(b[5m]))",
            "job:a_per_b:ratio_rate5m",
        ),
        (
            "histogram_quantile(0.99, sum by (job, le) (rate(t_bucket[5m])))",
            "job:t_bucket:p99_rate5m",
        ),
        ('sum by ("1.é") ({"a.b"})', "_1:a_b:sum"),
        ('count(up{job!="db", pod!=""} == 0)', "global:up_job_not_db_with_pod:count_eq0"),
        ("quantile(0.999, x offset 1h)", "global:x:p99_9_offset1h"),
        (f'sum(x{{k="{"long_" * 30}"}})', f"global:x_k{'_long' * 17}:sum_HASH"),
    ],
)
def test_names_are_level_metric_operations(text, name):
    assert re.fullmatch(name.replace("HASH", "[0-9a-f]{6}"), rule_name(lower(text), 60_000, ()))
