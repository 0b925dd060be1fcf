"""Dashboards that Kubernetes resources hold as text."""

import json
from textwrap import indent

import pytest

from planner.errors import InputError
from planner.ir.workload import Origin
from tests.cli.calling import call
from tests.importers.test_dashboards import dashboard, panel

RULES = "kind: PrometheusRule\nspec: {groups: [{name: g, rules: [{alert: A, expr: up}]}]}\n---\n"
BOARD = json.dumps(dashboard(panel("sum(rate(x[5m]))")))


def config_map(data, **more):
    return {"kind": "ConfigMap", "metadata": {"name": "boards"}, "data": data, **more}


def operated(**spec):
    return {"kind": "GrafanaDashboard", "metadata": {"name": "api"}, "spec": spec}


@pytest.mark.parametrize(
    "manifest",
    [
        config_map({"d.json": BOARD, "notes": "{ not JSON", "users.yaml": "groups: [admins]"}),
        {"kind": "ConfigMapList", "items": [config_map(None), config_map({"json": BOARD})]},
        {"kind": "List", "items": [config_map({"k": BOARD}), operated(configMapRef={"key": "k"})]},
        operated(json=BOARD),
    ],
)
def test_a_held_dashboard_gives_what_its_own_file_would(load, manifest):
    (bare,) = load(BOARD, "d.json").queries
    workload = load(manifest, strict=True)
    assert [(q.id, q.expr, q.schedule) for q in workload.queries] == [
        ("d/1/A", bare.expr, bare.schedule)
    ]


def test_beside_rules_its_queries_have_their_lines_in_the_manifest(load):
    block = '{"uid": "d", "panels": [{"id": 1, "targets": [\n{"expr": "x"}]}]}'
    text = f"{RULES}kind: ConfigMap\ndata:\n  d.json: |-\n{indent(block, '    ')}\n"
    text += f"  e.json: {json.dumps(block.replace('uid', 'title'))}\n"
    assert [(query.id, query.origin) for query in load(text).queries] == [
        ("w.yaml#g/A", Origin("w.yaml", 2)),
        ("d/1/A", Origin("w.yaml", 8)),
        ("w.yaml/1/A", Origin("w.yaml", 9)),
    ]


def test_dashboards_with_no_uid_go_by_their_keys(load):
    boards = {key: json.dumps(dashboard(panel(key), uid=None)) for key in "ab"}
    assert [q.id for q in load(config_map(boards)).queries] == ["w.yaml~a/1/A", "w.yaml~b/1/A"]


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (config_map({"d.json": BOARD[:-1]}), "in `d.json`: not valid JSON"),
        (config_map({"r.yml": "groups:\n- rules:\n  - expr: up"}), "`r.yml` holds rules"),
        (config_map({}, binaryData={"d.json.gz": "H4sI"}), "`d.json.gz` is compressed"),
        (operated(gzipJson="H4sI"), "the dashboard `api` has no `spec.json`"),
    ],
)
def test_what_cannot_be_read_is_named(load, manifest, cause):
    beside_rules = RULES + json.dumps(manifest)
    workload = load(beside_rules)
    assert len(workload.queries) == 1
    (warning,) = workload.provenance.warnings
    assert warning.startswith(f"w.yaml:4: {cause}")
    for text, strict in (beside_rules, True), (manifest, False):
        with pytest.raises(InputError, match=cause):
            load(text, strict=strict)


def test_an_export_prints_a_held_query_and_leaves_the_manifest_as_it_is(write, tmp_path):
    manifest = write("m.yaml", RULES + json.dumps(config_map({"d.json": BOARD})))
    done = call("export", manifest, "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "use instead: " in done.stdout
    assert (tmp_path / "out/m.yaml").read_bytes() == manifest.read_bytes()
