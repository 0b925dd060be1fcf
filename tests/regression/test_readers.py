"""The gate fails a change that takes away what a query reads."""

import html
import json

import pytest

from planner.regression.page import as_html
from planner.regression.table import as_markdown, as_text
from planner.regression.table_json import as_json
from tests.regression.gating import BALLAST, alert, dashboard, group, problems, record, review

EXPR = "sum by (job, code) (rate(errors_total[5m]))"
RULE = record("job:errors:rate", EXPR)
PAGE = alert("Page", "job:errors:rate > 1")
VARIABLE = {"name": "j", "type": "query", "query": {"query": "label_values(job:errors:rate, job)"}}
GONE, SERIES, LABEL = "metric_not_written", "series_not_written", "label_not_written"


@pytest.mark.parametrize(
    "expr",
    [
        "job:errors:rate > 1",
        'absent(job:errors:rate{job="api"})',
        "max_over_time((job:errors:rate offset 1d)[1h:1m])",
        '{__name__="job:errors:rate"}',
        '{"job:errors:rate"}',
        '{__name__=~"up|job:errors:rate"}',
        '{__name__=~"job:errors:.*"}',
        "WITH (e = job:errors:rate) e > 1",
        "job:errors:rate >",
    ],
)
@pytest.mark.parametrize("instead", [[], [record("other:errors:rate", EXPR)]])
def test_a_rule_is_deleted_or_renamed_under_its_reader(tmp_path, expr, instead):
    reader = alert("Page", expr)
    done = review(tmp_path, [BALLAST, RULE, reader], [BALLAST, *instead, reader])
    assert (done.failed, problems(done)) == (True, [(GONE, "Page")])
    assert ("its rule now writes `other:errors:rate`" in as_text(done)) == bool(instead)


@pytest.mark.parametrize(
    ("name", "content", "subject"),
    [
        ("b.yml", group(record("all:errors:rate", "sum(job:errors:rate)")), "all:errors:rate"),
        ("d.json", dashboard('job:errors:rate{job="$job"}'), "A"),
        ("w.yaml", {"queries": [{"promql": "job:errors:rate", "datasource": "eu"}]}, "q1"),
        ("v.json", dashboard("up") | {"templating": {"list": [VARIABLE]}}, "v.json"),
        ("v.json", dashboard("up") | {"annotations": {"list": [{"expr": PAGE["expr"]}]}}, "v.json"),
        ("another/b.yml", group(PAGE), "Page"),
        (
            "chart.yaml",
            "groups:\n{{- if .Values.a }}\n- expr: job:errors:rate\n{{- end }}",
            "chart.yaml",
        ),
        ("keda.yaml", {"kind": "ScaledObject", "spec": {"query": "job:errors:rate"}}, "keda.yaml"),
    ],
)
def test_a_whole_file_goes_under_any_kind_of_reader(tmp_path, name, content, subject):
    rest = {"ballast.yml": group(BALLAST), name: content}
    done = review(tmp_path, {"a.yml": group(RULE), **rest}, rest)
    assert (done.failed, problems(done)) == (True, [(GONE, subject)])


def test_a_whole_case_goes_under_a_reader_in_another(tmp_path):
    panels = {"panels/d.json": dashboard("job:errors:rate")}
    done = review(tmp_path, {"rules/a.yml": group(RULE), **panels}, panels)
    assert (done.failed, problems(done)) == (True, [(GONE, "A")])


def test_another_servers_rule_does_not_stand_in(tmp_path):
    staging = {"staging/a.yml": group(RULE, PAGE)}
    before, after = ({"prod/a.yml": group(*rules)} for rules in ([RULE, PAGE], [PAGE]))
    assert problems(review(tmp_path, before | staging, after | staging)) == [(GONE, "Page")]
    tenant = {"b.yml": group(RULE, tenant="b")}
    before, after = ({"a.yml": group(*rules, tenant="a")} for rules in ([RULE, PAGE], [PAGE]))
    assert problems(review(tmp_path, before | tenant, after | tenant)) == [(GONE, "Page")]


def test_a_rule_that_becomes_an_alert_writes_nothing(tmp_path):
    done = review(tmp_path, [RULE, PAGE], [alert("job:errors:rate", EXPR), PAGE])
    assert problems(done) == [(GONE, "Page")]


@pytest.mark.parametrize(
    "after",
    [
        [],
        [record("new:errors:rate", EXPR), alert("Page", "new:errors:rate > 1")],
        [alert("Page", 'up{name="job:errors:rate"} # job:errors:rate')],
        [alert("Page", "job:errors:rate5m > 1")],
        [alert("All", 'count({__name__=~".+"})')],
    ],
)
def test_a_rule_may_go_with_its_readers(tmp_path, after):
    gate = {"facts": {"up": {"series": 1}, "job:errors:rate5m": {"series": 1}}}
    done = review(tmp_path, [BALLAST, RULE, PAGE], [BALLAST, *after], **gate)
    assert not done.failed, as_text(done)


@pytest.mark.parametrize(
    "after",
    [
        {"a.yml": group(PAGE), "b.yml": group(RULE, name="h", limit=10)},
        {"a.yml": group(PAGE), "other/b.yml": group(RULE)},
    ],
)
def test_a_rule_may_move(tmp_path, after):
    done = review(tmp_path, {"a.yml": group(RULE, PAGE)}, after)
    assert (done.failed, problems(done)) == (False, [])


def test_a_unit_test_is_no_reader_and_raises_no_warning(tmp_path):
    tests = {"rule_files": ["a.yml"], "tests": [{"promql_expr_test": [{"expr": RULE["record"]}]}]}
    done = review(tmp_path, [BALLAST, RULE], {"rules.yml": group(BALLAST), "a_test.yml": tests})
    assert (done.failed, problems(done)) == (False, [])


def test_only_the_key_says_that_a_metric_is_written_elsewhere(tmp_path):
    assert review(tmp_path, [RULE, PAGE], [PAGE], facts={"job:errors:rate": {"series": 5}}).failed
    said = review(tmp_path, [BALLAST, RULE, PAGE], [BALLAST, PAGE]).changes[0].problems[0].fix(str)
    after = {"rules.yml": group(BALLAST, PAGE), "facts.yaml": said[said.index("sources:") :]}
    done = review(tmp_path, [BALLAST, RULE, PAGE], after)
    assert not done.failed, as_text(done)


@pytest.mark.parametrize(
    "twins",
    [
        [record("e", "sum(a)", env="eu"), record("e", "sum(b)", env="us")],
        [record("e", f'sum by (env) (a{{env="{env}"}})') for env in ("eu", "us")],
    ],
)
@pytest.mark.parametrize(
    ("expr", "fails"),
    [
        ("e", False),
        ('e{env="eu"}', False),
        ('e{env=~".+"}', False),
        ('e{env="us"}', True),
        ('e{env=~"eu|us"}', True),
        ('e{env!="eu"}', True),
        ('e{env="never"}', False),
    ],
)
def test_one_of_two_rules_for_a_metric_goes(tmp_path, twins, expr, fails):
    done = review(tmp_path, [*twins, alert("Page", expr)], [twins[0], alert("Page", expr)])
    assert problems(done) == [(SERIES, "Page")] * fails


LOSSES = [
    (RULE, record("job:errors:rate", "sum by (job) (rate(errors_total[5m]))")),
    (RULE, record("job:errors:rate", "sum without (code) (rate(errors_total[5m]))")),
    (RULE, record("job:errors:rate", f"{EXPR} / on (job) up")),
    (record("job:errors:rate", "errors"), record("job:errors:rate", "max by (job) (errors)")),
    (record("job:errors:rate", "sum(e)", code="500"), record("job:errors:rate", "sum(e)")),
    (record("job:errors:rate", "e", code="500"), record("job:errors:rate", "e")),
]


@pytest.mark.parametrize(("before", "after"), LOSSES)
@pytest.mark.parametrize(
    "expr",
    [
        'job:errors:rate{code="500"}',
        'job:errors:rate{code!~"2.."}',
        "topk by (code) (1, 2 * max_over_time(job:errors:rate[5m]))",
        "job:errors:rate / on (code) group_left limits",
        "up * on (job) group_left (code) job:errors:rate",
        "job:errors:rate / sum by (job, code) (requests)",
        'label_replace(job:errors:rate, "class", "$1", "code", "(.).*")',
        'WITH (e = job:errors:rate{code="500"}) e',
    ],
)
def test_a_rule_loses_a_label_that_a_reader_needs(tmp_path, before, after, expr):
    reader = alert("Page", expr)
    done = review(tmp_path, [BALLAST, before, reader], [BALLAST, after, reader])
    assert (done.failed, problems(done)) == (True, [(LABEL, "Page")])
    assert done.changes[0].problems[0].details["label"] == "code"


@pytest.mark.parametrize(
    "expr",
    [
        'job:errors:rate{job="api"} > 1',
        'job:errors:rate{code=~".*"}',
        "sum without (code) (job:errors:rate)",
        "sum by (code) (sum by (job) (job:errors:rate))",
        "sum by (code) (up and on (job) job:errors:rate)",
        "job:errors:rate / job:errors:rate offset 1d",
        "job:errors:rate / ignoring (code) sum by (job) (requests)",
        "job:errors:rate or vector(0)",
    ],
)
def test_a_rule_may_lose_a_label_that_no_reader_needs(tmp_path, expr):
    done = review(tmp_path, *([rule, alert("Page", expr)] for rule in LOSSES[0]))
    assert (done.failed, problems(done)) == (False, [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (RULE, record("job:errors:rate", "sum without (pod) (rate(errors_total[5m]))")),
        (RULE, record("job:errors:rate", "sum by (job) (rate(errors_total[5m]))", code="500")),
        (record("job:errors:rate", "sum(e)", code="500"), RULE),
    ],
)
def test_a_label_may_come_from_somewhere_else(tmp_path, before, after):
    reader = alert("Page", 'job:errors:rate{code="500"}')
    assert problems(review(tmp_path, [before, reader], [after, reader])) == []


def test_a_label_is_followed_through_the_rules_that_pass_it_on(tmp_path):
    chain = [record("b", "job:errors:rate * 60"), record("c", "b > 0"), alert("P", 'c{code="500"}')]
    done = review(tmp_path, *([rule, *chain] for rule in LOSSES[0]))
    assert problems(done) == [(LABEL, "P")]


def test_buckets_need_their_bounds(tmp_path):
    reader = alert("Slow", "histogram_quantile(0.9, h)")
    sides = ([record("h", f"sum by ({by}) (rate(b[5m]))"), reader] for by in ("job, le", "job"))
    assert problems(review(tmp_path, *sides)) == [(LABEL, "Slow")]


def test_a_static_label_gets_another_value(tmp_path):
    reader = alert("Page", 'e{env="prod"}')
    sides = ([record("e", "sum(a)", env=env), reader] for env in ("prod", "production"))
    assert problems(review(tmp_path, *sides)) == [(SERIES, "Page")]


def test_rules_that_read_each_other_end(tmp_path):
    rest = [record("b", "a + 1"), alert("Page", 'b{job="x"}')]
    done = review(tmp_path, [record("a", "b or x"), *rest], [record("a", "sum(b or x)"), *rest])
    assert problems(done) == [(LABEL, "Page")]


def test_every_format_gives_the_cause_and_the_way_out(tmp_path):
    reader = alert("<b>Page</b>", PAGE["expr"])
    done = review(tmp_path, [RULE, reader], [reader])
    page = as_html(done, {}, {})
    assert "<b>Page" not in page
    for shown in (as_text(done), as_markdown(done), as_json(done), html.unescape(page)):
        assert "<b>Page</b>` reads `job:errors:rate`, which nothing writes now" in shown
        assert "written_elsewhere: true" in shown
    (problem,) = json.loads(as_json(done))["changes"][0]["problems"]
    assert (problem["kind"], problem["fails"], problem["metric"]) == (GONE, True, RULE["record"])


def test_a_join_with_a_scraped_metric_needs_labels_that_no_query_names(tmp_path):
    reader = alert("Full", "used / capacity > 0.9")
    sides = ([record("used", expr), reader] for expr in ("size - free", "sum(size - free)"))
    assert "joins on every label of `used`" in as_text(review(tmp_path, *sides))
