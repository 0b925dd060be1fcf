"""Rules as vmalert, the HTTP API and mimirtool spell them."""

import pytest

from planner.errors import InputError
from planner.ir.time import MINUTE, SECOND
from planner.ir.workload import Role
from tests.importers.test_rule_files import record, rules

GROUP = {
    "name": "g",
    "interval": "15s",
    "rules": [record("r", "sum(x)", team="a"), {"alert": "A", "expr": "r > 1", "for": "5m"}],
}
RAN = {"lastEvaluation": "2024-05-01T00:00:00Z", "evaluationTime": 0.002}
RULES = [
    {"type": "recording", "name": "r", "query": "sum(x)", "labels": {"team": "a"}, **RAN},
    {"type": "alerting", "name": "A", "query": "r > 1", "duration": 300, "state": "firing"},
]


def replied(**keys):
    return {"name": "g", "file": "r.yml", "interval": 15, "rules": RULES, **RAN, **keys}


def reply(*groups, **data):
    return {"status": "success", "data": {"groups": list(groups), **data}}


def essentials(workload):
    return [
        (query.id, query.expr, query.schedule, query.usage.role, query.usage.recording)
        for query in workload.queries
    ]


@pytest.mark.parametrize(
    "document",
    [
        reply(replied(limit=0)),
        reply(replied(partialResponseStrategy="ABORT")),  # Thanos
        reply(replied(sourceTenants=None)),  # Mimir
        reply(replied(type="prometheus", id="12", concurrency=1)),  # vmalert
        reply(replied())["data"],
        {"team": [GROUP], "empty": []},
        {"queries": [GROUP]},
        {"namespace": "team", "groups": [GROUP]},
        GROUP,
    ],
)
def test_each_form_gives_what_the_rule_file_does(load, document):
    workload = load(document, strict=True)
    assert essentials(workload) == essentials(load({"groups": [GROUP]}))
    assert [query.usage.role for query in workload.queries] == [Role.RECORDING_RULE, Role.ALERT]
    assert workload.provenance.warnings == ()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"limit": 5}, "limit"),
        ({"sourceTenants": ["a"]}, "source_tenants"),
        ({"params": ["extra_label=a=b"]}, "params"),
        ({"newKey": 1}, "newKey"),
    ],
)
def test_a_replied_group_is_kept_apart_too(load, keys, named):
    assert load(reply(replied(**keys))).queries[0].usage.scope_keys == (named,)


def test_a_reply_is_no_place_to_rewrite_in_and_says_if_it_is_cut_short(load):
    workload = load(reply(replied(), groupNextToken="abc"))
    assert [query.usage.span for query in workload.queries] == [None, None]
    assert "one page of the rules" in workload.provenance.warnings[0]


def test_namesakes_go_by_their_namespace_or_file(load):
    for document in {"a": [GROUP], "b": [GROUP]}, reply(replied(file="a"), replied(file="b")):
        groups = {query.schedule.group for query in load(document).queries}
        assert groups == {"w.yaml#g~a", "w.yaml#g~b"}


def test_coloured_output_names_the_cause(load):
    with pytest.raises(InputError, match="--disable-color"):
        load("\x1b[1mteam\x1b[0m: []")


@pytest.mark.parametrize(
    ("keys", "every", "phase"),
    [
        ({"interval": 30}, 30 * SECOND, None),
        ({"interval": 1.5}, 1500, None),
        ({"interval": "1.5m30s"}, 2 * MINUTE, None),
        ({"interval": 0}, MINUTE, None),
        ({"interval": "1h", "eval_offset": "-5m"}, 60 * MINUTE, 55 * MINUTE),
        ({"interval": 60, "eval_offset": -10}, MINUTE, 50 * SECOND),
    ],
)
def test_vmalerts_durations(load, keys, every, phase):
    (query,) = load(rules(record("r", "x"), **keys)).queries
    assert (query.schedule.every, query.schedule.phase) == (every, phase)


@pytest.mark.parametrize(
    "keys", [{"interval": "-1m"}, {"interval": "1m", "eval_offset": "-2m"}, {"eval_delay": "-1s"}]
)
def test_durations_that_vmalert_refuses(load, keys):
    with pytest.raises(InputError, match=list(keys)[-1]):
        load(rules(record("r", "x"), **keys))


def test_an_alert_with_an_invalid_wait_is_invalid(load):
    waits = ("5 minutes", 300, "${WAIT}")
    workload = load(rules(*({"alert": "A", "expr": "x", "for": wait} for wait in waits)))
    (skipped,) = workload.provenance.skipped
    assert (skipped.reason_code, len(workload.queries)) == ("syntax_error", 2)
    assert "5 minutes" in skipped.reason


def test_a_dash_with_nothing_after_it_is_passed_over(load):
    text = "groups:\n-\n- name: g\n  rules:\n  - # alert: Old\n  - {alert: Down, expr: up == 0}\n"
    assert [query.id for query in load(text, "r.yml", strict=True).queries] == ["r.yml#g/Down"]


@pytest.mark.parametrize(
    ("name", "annotations", "cause"),
    [
        ("g", "{summary: {text: x}}", "`summary` must be text"),
        ("g", "[summary]", "`annotations` must be a mapping"),
        ("''", "{}", "`name` is empty"),
    ],
)
def test_what_no_ruler_loads_is_planned_and_marked_invalid(load, name, annotations, cause):
    rule = f"{{alert: Down, expr: up == 0, annotations: {annotations}}}"
    workload = load(f"groups: [{{name: {name}, rules: [{rule}]}}]", "r.yml")
    ((kind, reason),) = ((file.kind, file.reason) for file in workload.provenance.unread)
    assert (len(workload.queries), kind) == (1, "invalid")
    assert cause in reason
