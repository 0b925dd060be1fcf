import json

import pytest
from typer.testing import CliRunner

from planner.analysis.selections import selections_in
from planner.cli.application import application
from planner.importers import load_workload
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.optimizer.prometheus.holds import Cause

RATE = "sum by (job) (rate(hits_total[1h]))"
SECRET = "s3cr3t-t0ken"
APART = {
    "params": {"extra_label": [f"key={SECRET}"]},
    "headers": [f"Authorization: Bearer {SECRET}"],
    "source_tenants": ["a", "b"],
    "tenant": "7:1",
    "extra_filter_labels": {"env": "dev"},
    "limit": 3,
    "eval_delay": "0s",
    "evaluation_delay": "0s",
    "partial_response_strategy": "warn",
    "added_next_year": None,
}
HARMLESS = {
    "limit": 0,
    "params": {},
    "source_tenants": [],
    "partial_response_strategy": "ABORT",
    "concurrency": 4,
    "notifier_headers": ["A: b"],
    "query_offset": "0s",
    "debug": True,
}
PANEL = {
    "uid": "d",
    "refresh": "5s",
    "panels": [{"id": 1, "targets": [{"expr": RATE, "legendFormat": "x"}]}],
}


def group(name, *rules, **keys):
    rules = rules or [{"record": f"{name}:hits", "expr": RATE}]
    return {"name": name, "interval": "15s", "rules": list(rules), **keys}


def planner(*arguments):
    result = CliRunner().invoke(application(["plan", "export"]), list(arguments))
    assert result.exit_code == 0, result.output
    return result.output


def selections(workload):
    return set(selections_in(*(query.expr for query in workload.queries)))


@pytest.mark.parametrize("key", APART)
def test_groups_with_the_same_key_and_value_still_read_apart(load, key):
    keys = {key: APART[key]}
    workload = load({"groups": [group("a", **keys), group("b", **keys), group("c")]})
    assert len(selections(workload)) == 3
    assert [query.usage.scope_keys for query in workload.queries] == [(key,), (key,), ()]


def test_harmless_keys_and_default_values_keep_nothing_apart(load):
    assert len(selections(load({"groups": [group("a", **HARMLESS), group("b")]}))) == 1


def test_the_rules_of_one_group_share_unless_one_has_a_key_of_its_own(load):
    rules = [{"record": "r", "expr": RATE, **keys} for keys in ({}, {}, {"x": 1}, {"x": 2})]
    first, second, *keyed = load({"groups": [group("a", *rules)]}).queries
    assert first.expr == second.expr
    assert len({query.expr for query in (first, *keyed)}) == 3


@pytest.mark.parametrize(
    ("document", "keys"),
    [
        ({"namespace": "team"}, ()),
        ({"org": "team"}, ("org",)),
        ({"spec": {}, "metadata": {"labels": {"release": "x"}}}, ()),
        ({"spec": {"tenantID": "a"}}, ("tenantID",)),
        (
            {"spec": {}, "metadata": {"annotations": {"x/source_tenants": "a"}}},
            ("x/source_tenants",),
        ),
    ],
)
def test_keys_of_a_file_or_a_resource(load, document, keys):
    groups = {"groups": [group("a")]}
    if "spec" in document:
        groups = {"kind": "PrometheusRule", "spec": document["spec"] | groups}
    assert load(document | groups).queries[0].usage.scope_keys == keys


def test_no_plan_shares_with_such_a_group_even_by_filtering(write):
    narrow = {"record": "narrow", "expr": RATE.replace("[", '{job="a"}[')}

    def shared(**keys):
        write("r.yml", {"groups": [group("a"), group("b", narrow, **keys)]})
        summary = json.loads(planner("plan", "r.yml", "--align-phases", "--format", "summary"))
        return bool(summary["shared"])

    assert (shared(), shared(limit=5)) == (True, False)


@pytest.mark.parametrize("key", [None, "headers", "limit"])
def test_export_neither_reads_nor_rewrites_such_a_group(write, key):
    keys = {key: APART[key]} if key else {}
    rules = write("in/r.yml", {"groups": [group("a", **keys), group("b", **keys)]})
    write("in/d.json", PANEL)
    report = planner("export", "in", "--out", "out")
    out = rules.parent.parent / "out"
    panel = (out / "d.json").read_text()
    assert ("(a:hits)" in panel or "(b:hits)" in panel) == (key is None)
    if key:
        assert (out / "r.yml").read_text() == rules.read_text()
        assert f"r.yml#a/a:hits (in/r.yml:1): {key}" in report


def test_what_such_a_group_reads_and_writes_still_counts(load):
    alert = {"alert": "A", "expr": "b:hits > 1"}
    middle = {"record": "b:hits", "expr": "sum(c:hits)"}
    groups = [group("a", alert, limit=1), group("b", middle, limit=1), group("c")]
    workload = load({"groups": groups})
    assert Prometheus(workload).holds["w.yaml#c/c:hits"].cause is Cause.FEEDS_ALERT
    assert [source.series for source in workload.facts.metrics["", "b:hits"]] == [1]


def test_values_reach_no_output(write):
    path = write("r.yml", {"groups": [group("a", **APART)]})
    outputs = [planner("plan", "r.yml", "--format", name) for name in ("text", "json", "summary")]
    outputs += [planner("export", "r.yml", "--out", "out"), repr(load_workload([path]).queries)]
    assert not any(SECRET in output for output in outputs)
