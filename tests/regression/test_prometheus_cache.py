"""With engine prometheus, cached figures are those that planning the whole workload gives."""

import json

import pytest
import yaml

from planner.optimizer.pipeline import Planner
from planner.regression import plan_cache, planned
from planner.regression.corpus import Corpus
from planner.regression.ledger import ledger_of

SUM = "sum by (job) (rate(a[5m]))"
JOIN = "sum(d) / sum(e)"
RULES = [
    {"record": "job:a:rate5m", "expr": SUM},
    {"record": "a:rate5m", "expr": "sum(rate(a[5m]))"},
    {"record": "b:max", "expr": "max(b) * 2"},
    {"record": "b:top", "expr": "max(b) * 3"},
    {"alert": "High", "expr": "c > 1"},
]
PANELS = ["sum(rate(a[5m]))", "max(b)", "(sum(d) / sum(e)) * on () sum(f{job=~'${job}'})"]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plans with the cache, holds that to whole stages, and gives what was planned again."""
    corpus, file = Corpus(tmp_path, tmp_path / "snapshots"), tmp_path / "case.yaml"
    (tmp_path / "cache").mkdir()
    texts, usual = [], Planner.run

    def noting(planner, workload):
        texts.extend(query.text for query in workload.queries)
        return usual(planner, workload)

    def run(rules=RULES, panels=PANELS, deployment=(), **keys):
        groups = [{"name": "g", "interval": "1m", "rules": rules}]
        (tmp_path / "_rules.yml").write_text(yaml.safe_dump({"groups": groups}))
        dashboard = {
            "uid": "d",
            "schemaVersion": 39,
            "refresh": "1m",
            "time": {"from": "now-24h", "to": "now"},
            "templating": {"list": [{"name": "job", "type": "query", "current": {"value": "a"}}]},
            "panels": [
                {"id": n, "type": "timeseries", "targets": [{"refId": "A", "expr": text}]}
                for n, text in enumerate(panels, 1)
            ],
        }
        (tmp_path / "_panels.json").write_text(json.dumps(dashboard))
        case = {
            "why": "A test.",
            "snapshot": "summary",
            "include": ["_rules.yml", "_panels.json"],
            "deployment": {"engine": "prometheus", **dict(deployment)},
        }
        file.write_text(yaml.safe_dump(case | keys))
        monkeypatch.setattr(Planner, "run", Planner.run_stages)
        whole = planned.plan_case(corpus, file).snapshot
        monkeypatch.setattr(Planner, "run", noting)
        texts.clear()
        cached = planned.plan_case(corpus, file, tmp_path / "cache").snapshot
        assert ledger_of(cached.summary, cached.order) == ledger_of(whole.summary, whole.order)
        assert cached.summary["rules_used"] == ["existing_recordings", "new_recordings"]
        return set(texts)

    assert len(run()) == 7  # One rule and one panel have the same text.
    return run


def test_only_what_an_edit_touches_is_planned_again(plan):
    assert plan() == set()
    assert plan([{"alert": "Low", "expr": "a < 1"}, *RULES]) == {"a < 1"}
    assert plan(panels=[*PANELS, "min(b)"]) == {"min(b)", "max(b)", "max(b) * 2", "max(b) * 3"}


@pytest.mark.parametrize(
    ("rules", "again"),
    [
        ([*RULES, {"alert": "Reads", "expr": "a:rate5m > 1"}], "sum(rate(a[5m]))"),
        ([*RULES, {"alert": "Unread", "expr": "a:rate5m >"}], "sum(rate(a[5m]))"),
        ([*RULES, {"record": "job:a:rate5m", "expr": "sum by (job) (z)"}], "sum(rate(a[5m]))"),
        ([RULES[1], RULES[0], *RULES[2:]], "sum(rate(a[5m]))"),
        ([*RULES, {"record": "b", "expr": "sum(z)"}], "max(b)"),
        ([*RULES, {"alert": "Joins", "expr": JOIN}], PANELS[2]),
    ],
    ids=["alert", "skipped", "second writer", "order", "recorded facts", "join"],
)
def test_an_edit_reaches_the_queries_that_it_bears_on(plan, rules, again):
    assert again in plan(rules)
    assert again in plan()


def test_facts_and_options_are_never_stale(plan, monkeypatch):
    assert plan(sources={"c": {"series": 5}}) == {"c > 1"}
    assert len(plan(source_defaults={"series": 5000})) == 7
    assert len(plan(deployment={"rewrite_alerts": True})) == 7
    plan()
    monkeypatch.setattr(plan_cache, "_planner_digest", lambda: "another")
    assert len(plan()) == 7
    monkeypatch.setattr(plan_cache, "plug_ins", lambda: ["any"])
    assert len(plan()) == 7
