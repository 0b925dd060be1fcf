"""Each clause of what an export guarantees, on the text that it writes."""

import re
from pathlib import Path

import pytest

from planner.analysis.selections import selections_in
from planner.backends.prometheus.export.limits import Limits
from planner.backends.prometheus.export.trimming import Dropped
from planner.optimizer.prometheus.holds import Cause
from tests.cli.calling import call
from tests.export.exporting import chosen, dashboard, group, held, inlined, rewriting

RATE = "sum by (job) (rate(x[5m]))"
SLOW = "sum(rate(x[1d]))"
ZOOMED = "rate(x[$__rate_interval])"
TIMED = {"source_defaults": {"sample_interval": "15s"}}


def facts(write, **source):
    return write("facts.json", {"sources": {"x": source}, "dashboards": {"viewers": 20}})


@pytest.mark.parametrize(
    ("panel", "rewritten"),
    [
        ("time() - max(x)", "sum without () (<time() - max(x)>)"),
        ("(time() - max(x)) / 60", "<time() - max(x)> / 60"),
        ('time() - max(x{job=~"$job"})', None),
        ('max(x{job=~"$job"}) < time() - 60', None),
        ('max(x{job=~"$job"}) - on () vector(time())', None),
        ('sum(x{job=~"$job"}) and on () hour() > 8', None),
        ('sum(x{job=~"$job"}) and on () day_of_week(vector(time())) > 0', None),
        ('timestamp(sum(x{job=~"$job"}))', None),
        ('max by (job) (x{job=~"$job"}) - on (job) timestamp(y)', None),
        ('sum(x{job=~"$job"}) / scalar(capacity)', None),
        ('sum by (job) (x{job=~"$job"}) / on (job) capacity', None),
        ('sum by (pod) (x{job=~"$job"}) * on (pod) group_left (unit) price', None),
        ('sum by (pod) (x{job=~"$job"}) unless on (pod) up', None),
        ('sum by (pod) (x{job=~"$job"}) and on (pod) up == 1', None),
        ('up and on (job) sum by (job) (x{job=~"$job"})', None),
        ('hour(max(x{job=~"$job"}))', 'hour(max(<max by (job) (x)>{job=~"${job}"}))'),
        (
            'sum(x{job=~"$job"}) * on () group_left (team) job_info',
            'sum(<sum by (job) (x)>{job=~"${job}"}) * on () group_left (team) job_info',
        ),
        ('max_over_time(sum(x{job=~"$job"})[1d:1m])', None),
    ],
)
def test_everything_in_a_rewritten_query_is_of_one_age(write, panel, rewritten):
    assert inlined(rewriting(write("d.json", dashboard(panel)), facts(write))) == rewritten


@pytest.mark.parametrize(
    ("span", "sample_interval", "panel", "seconds"),
    [
        ("3h", "5s", "count(x == 0)", 15),
        ("6h", "15s", "count(x == 0)", 20),
        ("3h", "1m", "count(x == 0)", 60),
        ("3h", "1m", "count(x == 0) / count(y)", 15),
        ("3h", "1m", "time() - max(x)", 15),
        ("7d", "15s", "count(x == 0)", 60),
        ("7d", "15s", {"targets": [{"expr": SLOW, "instant": True}]}, 30),
        ("7d", "15s", {"targets": [{"expr": RATE, "instant": True, "range": True}]}, 30),
        # Windows of 75s hold each two samples that are 30s apart only if they are 45s apart.
        ("24h", "30s", f"sum({ZOOMED})", 30),
    ],
)
def test_no_rule_is_slower_than_the_panel_can_show(write, span, sample_interval, panel, seconds):
    board = write("d.json", dashboard(panel, span=span))
    found = rewriting(board, facts(write, sample_interval=sample_interval))
    assert {rule.interval for rule in found.rules} == {seconds * 1000}


def test_an_existing_rule_that_is_slower_than_the_panel_is_not_read(write):
    rules = write("r.json", {"groups": [group(("r", RATE), interval="1m")]})
    assert rewriting(rules, write("d.json", dashboard(RATE, span="3h"))).reused == []
    assert rewriting(rules, write("d.json", dashboard(RATE, span="24h"))).reused != []


@pytest.mark.parametrize("panel", [f"sum({ZOOMED})", "sum(rate(x[90s]))", f"sum({ZOOMED} + y)"])
def test_no_window_is_shorter_than_two_samples(write, panel):
    paths = write("d.json", dashboard(panel)), facts(write, sample_interval="1m")
    assert held(*paths) == {"d/1/A": Cause.SPARSE}
    assert rewriting(*paths).rules == []


def test_the_slowest_job_decides_whether_a_window_is_too_short(write):
    source = facts(write, sample_interval="16s", longest_sample_interval="1m")
    assert held(write("d.json", dashboard(f"sum({ZOOMED})")), source) == {"d/1/A": Cause.SPARSE}


@pytest.mark.parametrize(("sample_interval", "window"), [("15s", "1m15s"), ("2m", "8m")])
def test_a_wide_saved_range_records_a_window_that_suits_the_samples(write, sample_interval, window):
    board = write("d.json", dashboard(f"sum({ZOOMED})", span="30d"))
    _, rule = rewriting(board, facts(write, sample_interval=sample_interval)).rules
    assert rule.text == f"sum(rate(x[{window}]))"


def mean(series):
    return f"avg_over_time({series}[$__interval]) or last_over_time({series}[20s])"


def ticked(series, last="last_over_time({}[20s])"):
    evaluations = "scalar(max(count_over_time(<vector(1)>[$__interval])))"
    return f"sum_over_time({series}[$__interval]) / {evaluations} or {last.format(series)}"


BY_JOB = "<sum by (job) (rate(x[1m]))>"
FILTERED = BY_JOB + '{job=~"${job}"}'


@pytest.mark.parametrize(
    ("panel", "rewritten"),
    [
        (f"sum by (job) ({ZOOMED}) * 8", f"sum by (job) ({ticked(BY_JOB)}) * 8"),
        (f"avg({ZOOMED})", f"sum without () ({ticked('<avg(rate(x[1m]))>')})"),
        (
            'avg(rate(x{job=~"$job"}[$__rate_interval]))',
            f"sum({ticked(FILTERED)}) / sum({mean(FILTERED.replace('sum', 'count'))})",
        ),
        (
            'sum(rate(x{job="$job"}[$__rate_interval]))',
            "sum(" + ticked(BY_JOB + '{job="${job}"}') + ")",
        ),
        ('sum(rate(x{job=~"$job"}[${__rate_interval}]))', f"sum({ticked(FILTERED)})"),
        (f"max(sum by (job) ({ZOOMED}))", f"max(sum by (job) ({ticked(BY_JOB)}))"),
        (
            {"targets": [{"expr": f"sum by (job) ({ZOOMED})", "instant": True, "range": True}]},
            f"sum by (job) ({ticked(BY_JOB, '{}')})",
        ),
        (
            f"sum by (job) ({ZOOMED}) or vector(0)",
            f"sum by (job) ({ticked(BY_JOB, '{}')}) or vector(0)",
        ),
        (f"sum({ZOOMED} > 1)", None),
        (f"max({ZOOMED})", None),
        (f"count({ZOOMED})", None),
        (f"sum({ZOOMED} * y)", None),
        ("sum(irate(x[$__rate_interval]))", None),
        ("sum(increase(x[$__rate_interval]))", None),
        ("sum(max_over_time(x[$__rate_interval]))", None),
    ],
)
def test_a_window_that_widens_is_read_as_a_mean_or_not_at_all(write, panel, rewritten):
    found = rewriting(write("d.json", dashboard(panel)), write("facts.json", TIMED))
    assert inlined(found) == rewritten


@pytest.mark.parametrize("window", ["$__rate_interval", "$__interval"])
def test_a_window_that_widens_is_left_alone_until_a_file_gives_the_sample_interval(write, window):
    # At this range the panel's window is over 10m, and a rule's would be 75s: empty on 2m scrapes.
    panels = (f"sum(rate({metric}[{window}]))" for metric in ("x", "y", "z:rate"))
    board = write("d.json", dashboard(*panels, "sum(rate(x[10m]))", span="7d"))
    rules = write("r.json", {"groups": [group(("z:rate", "z"))]})
    known = write("facts.json", {"sources": {"x": {"series": 9}, "y": {"sample_interval": "2m"}}})
    causes = held(board, rules, known)
    assert [id_ for id_ in causes if causes[id_] is Cause.UNKNOWN_INTERVAL] == ["d/1/A"]
    assert Cause.UNKNOWN_INTERVAL not in held(board, write("facts.json", TIMED)).values()


def test_a_second_export_reuses_a_rule_for_a_mean_only_beside_a_tick(write):
    board = write("d.json", dashboard('sum(rate(x{job=~"$job"}[$__rate_interval]))'))
    rules = [("r", "sum by (job) (rate(x[1m]))"), ("tick", "vector(1)")]
    timed = write("facts.json", TIMED)
    assert rewriting(board, timed, write("r.json", {"groups": [group(rules[0])]})).reused == []
    found = rewriting(board, timed, write("r.json", {"groups": [group(*rules)]}))
    assert (found.rules, [rule.name for rule in found.reused]) == ([], ["r", "tick"])


def test_a_dashboard_of_a_fixed_time_is_left_alone(write):
    time = {"from": "2024-01-01T00:00:00Z", "to": "2024-01-02T00:00:00Z"}
    assert held(write("d.json", dashboard(RATE) | {"time": time})) == {"d/1/A": Cause.FIXED_TIME}


RULES = [group(("fine", "sum by (job) (rate(x[1d]))")), group(("all:x", SLOW), name="h")]
READER = "r.json#h/all:x"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("broken.yml", "groups:\n- name: a\n  rules:\n  - {alert: A, expr: all:x > 1\n"),
        ("chart.yml", "{{- if .Values.on }}\ngroups:\n- rules:\n  - expr: all:x > 1\n{{- end }}"),
        ("part.yml", "{{- if .on }}\ngroups:\n- rules:\n  - expr: {{ .level }}:x > 1\n{{- end }}"),
        ("bad.yml", "groups:\n- name: a\n  rules:\n  - {alert: A, expr: 'all:x >'}"),
        (
            "pattern.yml",
            "groups:\n- name: a\n  rules:\n  - alert: A\n    expr: '{__name__=~\"a.*\"'",
        ),
        (
            "grafana.yml",
            'apiVersion: 1\ngroups:\n- rules:\n  - data: [{model: {expr: "\\nall:x"}}]',
        ),
        ("scaler.yml", "kind: ScaledObject\napiVersion: keda.sh/v1\nspec: {query: 'all:x'}"),
    ],
)
def test_what_could_not_be_read_may_read_whatever_it_names(write, name, text):
    folder = write("repo/r.json", {"groups": RULES}).parent
    assert READER in rewriting(folder).texts
    write(f"repo/{name}", text)
    assert READER not in rewriting(folder).texts
    assert READER not in rewriting(folder, rewrite_alerts=True).texts


def test_a_new_name_is_none_that_an_unread_file_holds(write):
    write(
        "repo/chart.yml", "{{- if .on }}\ngroups:\n- rules:\n  - record: job:x:rate5m\n{{- end }}"
    )
    (rule,) = rewriting(write("repo/d.json", dashboard(RATE)).parent).rules
    assert rule.name == "job:x:rate5m_every20s"


def test_a_rule_is_not_read_if_an_unread_file_may_write_its_name_too(write):
    write("repo/r.json", {"groups": [group(("r", RATE))]})
    folder = write("repo/d.json", dashboard(RATE)).parent
    assert rewriting(folder).reused != []
    write("repo/chart.yml", "{{- if .on }}\ngroups:\n- rules:\n  - record: r\n{{- end }}")
    assert rewriting(folder).reused == []


def alerting(*texts):
    alerts = ({"alert": f"A{n}", "expr": f"{text} > 1"} for n, text in enumerate(texts))
    return {"groups": [*RULES, group(*alerts, name="a")]}


@pytest.mark.parametrize(
    ("alert", "aged"), [("all:x * 8", True), ("all:x / y", False), ("time() - all:x", False)]
)
def test_a_rule_gets_older_only_if_no_reader_holds_it_against_something_fresh(write, alert, aged):
    found = rewriting(write("r.json", alerting(alert)), rewrite_alerts=True)
    assert (READER in found.texts) is aged


def test_no_value_passes_through_two_more_rules(write):
    rules = write("r.json", alerting(*(f"max_over_time(all:x[7d]) * {n}" for n in (2, 3))))
    choice = chosen(rules, facts(write), rewrite_alerts=True)
    assert (READER in choice.rewriting.texts) != ("r.json#a/A0" in choice.rewriting.texts)
    assert Dropped.TWICE_AS_OLD in choice.dropped.values()


@pytest.mark.parametrize("rewrite_alerts", [False, True])
def test_exporting_an_export_ages_nothing_further(write, rewrite_alerts):
    rules = [("job:x", RATE), ("code_job:x", RATE.replace("job", "code, job"))]
    alerts = [{"alert": f"A{n}", "expr": f"sum(rate(y[1h])) > {n}"} for n in (1, 2)]
    write("repo/r.json", {"groups": [group(*reversed(rules), *alerts)]})
    panels = [RATE, "sum by (job) (rate(z[5m]))"]
    folder = write("repo/d.json", dashboard(*panels)).parent
    flags = ["--rewrite-alerts"] * rewrite_alerts
    assert call("export", folder, facts(write), "--out", "out", *flags).returncode == 0
    # A new rule that the exported ones could be read from.
    finer = [("y", "rate(y[1h])"), ("z", "rate(z[5m])")]
    finer = [(f"fine:{name}", f"sum by (job, pod) ({text})") for name, text in finer]
    write("out/more.json", {"groups": [group(*finer, name="more")]})
    again = rewriting(Path("out"), facts(write), rewrite_alerts=rewrite_alerts)
    assert again.texts.keys() <= {"d/1/A"}  # Nothing tells this reuse from a query of the user's.


def test_no_rule_is_rewritten_to_read_a_new_copy_of_itself(write):
    fine = "sum by (code, job) (rate(x[5m]))"
    found = rewriting(write("r.json", {"groups": [group(("coarse", RATE), ("fine", fine))]}))
    assert fine not in [rule.text for rule in found.rules]


@pytest.mark.parametrize(
    ("template", "aged"),
    [
        ('{{ with query "all:x" }}{{ . | first | value }}{{ end }}', False),
        ('{{ $q := "all:x" }}{{ range $q | query }}{{ .Value }}{{ end }}', False),
        ("{{ $value }}: query all:x to see more", True),
    ],
)
@pytest.mark.parametrize("key", ["labels", "annotations"])
def test_a_query_in_an_alerts_template_is_a_reader(write, key, template, aged):
    alert = {"alert": "A", "expr": "up == 0", key: {"a": template}}
    found = rewriting(write("r.json", {"groups": [*RULES, group(alert, name="a")]}))
    assert (READER in found.texts) is aged


@pytest.mark.parametrize(
    "keys",
    [
        {"annotations": {"list": [{"name": "a", "expr": "all:x > y"}]}},
        {"templating": {"list": [{"name": "v", "type": "query", "query": "query_result(all:x)"}]}},
    ],
)
def test_a_dashboards_variable_or_annotation_is_a_reader(write, keys):
    paths = write("r.json", {"groups": RULES}), write("d.json", dashboard("y") | keys)
    assert held(*paths)[READER] is Cause.FEEDS_UNREAD


X, Y = 'x{job=~"$job"}', 'y{job=~"$job"}'
NODES = "topk by (job, pod) (1, max by (job, node, pod) ({}))"


@pytest.mark.parametrize(
    ("join", "recorded"),
    [
        (f"1 - {X} / {Y}", True),
        (f"{X} / y", True),
        (f"x / {Y}", True),
        (f"{X} * on (pod) group_left (node) y", True),
        (f"{X} * on (job, pod) group_left (node) {NODES.format(Y)}", True),
        (f"{NODES.format(Y)} * on (job, pod) group_right (node) {X}", True),
        (f"{X} / ignoring (cpu) group_left () sum without (cpu) ({Y})", True),
        (f"{X} unless on (job) {Y}", True),
        # One job's series would meet another's.
        (f"{X} * on (pod) group_left () max by (pod) ({Y})", False),
        (f"{X} and on (pod) {Y}", False),
        # The result's label is not the one that was filtered.
        (f"{X} * on (pod) group_left (job) y", False),
        (f"sum by (pod) ({X}) / on (pod) sum by (pod) (y)", False),
        # The variable takes series away from one side only.
        (f"x unless on (job) {Y}", False),
        (f"{X} or y", False),
        # Duplicates in a job that nobody has selected would fail the rule for all.
        (f"{X} * on (job, pod) group_left (node) {Y}", False),
        (f"{X} / on (job, pod) {Y}", False),
    ],
)
def test_a_variable_is_applied_after_a_join_only_if_that_is_the_same(write, join, recorded):
    found = rewriting(write("d.json", dashboard(f"max({join})")), facts(write))
    whole = f"max(<max by (job) ({join.replace(X, 'x').replace(Y, 'y')})>" + '{job=~"${job}"})'
    if recorded:
        assert re.sub(r"last_over_time\((.*)\[20s]\)", r"\1", inlined(found)) == whole
    else:
        assert all(len(selections_in(rule.expr)) == 1 for rule in found.rules)


@pytest.mark.parametrize(
    ("reader", "recorded"),
    [
        ({"alert": "A", "expr": 'count({job="api"}) > 1000'}, False),
        ({"alert": "A", "expr": 'sum({__name__=~".*:rate5m"}) > 1'}, False),
        ({"alert": "A", "expr": 'sum({__name__=~"node_.*"}) > 1'}, True),
        ({"alert": "A", "expr": 'count by (__name__) ({__name__=~".+"}) > 10000'}, True),
        ({"alert": "A", "expr": 'count({instance="a"}) > 1000'}, True),
    ],
)
def test_no_new_series_falls_into_another_querys_selector(write, reader, recorded):
    paths = write("r.json", {"groups": [group(reader)]}), write("d.json", dashboard(RATE))
    assert bool(rewriting(*paths).rules) is recorded


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        (Limits(), ["big", "wide"]),
        (Limits(min_saving="0"), ["big", "tiny", "wide"]),
        (Limits(min_saving="60%"), ["big"]),
        (Limits(max_series=505), ["big"]),
        (Limits(max_series=510), ["big", "wide"]),
        (Limits(max_series=9), []),
    ],
)
def test_limits_drop_the_rules_that_are_worth_least(write, limits, kept):
    sources = {
        "big": {"series": 50_000, "labels": {"job": 10}},
        "wide": {"series": 10_000, "labels": {"job": 500}},
        "tiny": {"series": 8, "labels": {"job": 1}},
    }
    board = write("d.json", dashboard(*(RATE.replace("x", name) for name in sources)))
    choice = chosen(board, write("f.json", {"sources": sources}), limits=limits)
    assert [rule.name.split(":")[1] for rule in choice.rewriting.rules] == kept
    assert len(choice.dropped) == len(sources) - len(kept)
    assert (choice.cost_after == pytest.approx(choice.cost_before)) is (not kept)


def test_a_second_export_does_not_record_what_the_first_made_read_an_existing_rule(write):
    own = group(("job:x:rate", "sum by (job, pod) (rate(x[5m]))"))
    board = write("d.json", dashboard("sum(job:x:rate)", "sum(sum_over_time(job:x:rate[1d]))"))
    first = rewriting(board, write("r.json", {"groups": [own]}), facts(write))
    earlier = group(("global:y:sum", "sum(y)"), name="planner-15s")
    second = rewriting(board, write("r.json", {"groups": [own, earlier]}), facts(write))
    assert (sorted(first.texts), sorted(second.texts)) == (["d/1/A", "d/2/A"], ["d/2/A"])


def test_a_rule_is_not_reused_if_helm_values_record_its_name_too(write):
    write("in/d.json", dashboard(RATE))
    write("in/r.json", {"groups": [group(("r", RATE))]})
    assert [rule.name for rule in rewriting(Path("in")).reused] == ["r"]
    write("in/values.yaml", "extra: {a: [{record: r, expr: up}]}")
    assert rewriting(Path("in")).reused == []
