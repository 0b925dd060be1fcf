"""What a search of a folder passes over, and what it reports."""

import pytest

from planner.errors import InputError
from planner.importers import load_workload
from planner.ir.workload import UnreadKind

RULES = "groups: [{name: g, rules: [{alert: A, expr: up}]}]"
RULE = "{alert: B, expr: job:wanted > 1}"
TESTS = "rule_files: [r.yml]\ntests: [{promql_expr_test: [{expr: up, eval_time: 1m}]}]"
GRAFANA_ALERTS = """
    apiVersion: 1
    groups: [{name: g, rules: [{title: T, data: [{model: {expr: "job:wanted"}}]}]}]
"""
FOREIGN = {
    "Chart.yaml": "apiVersion: v2\nname: c\nsources: ['https://example.org']",
    "values.yaml": "dashboards: {enabled: true}\ndeployment: {replicas: 2}",
    "empty-values.yaml": "# Nothing yet.",
    "pipeline.yml": "include: [lint.yml]\nstages: [test]",
    "parts.yml": "include: [{local: lint.yml}]",
    "vector.yaml": "sources: {in: {type: kafka}}\nsinks: {}",
    "exporter.yml": "collector_name: c\nqueries: [{query_name: q, query: select 1}]",
    "prometheus.yml": "global: {scrape_interval: 1m}\nrule_files: [r.yml]",
    "users.yml": "groups: [admins, staff]",
    "hosts.yml": "groups: {web: [a, b]}",
    "role.yaml": "kind: Role\nname: r\nrules: [{verbs: [get]}]",
    "patch.yaml": "- {op: remove, path: /spec/x}",
    "service.yaml": "kind: Service\nmetadata:\n  name: {{ .Release.Name }}",
    "tasks.yml": "{% for a in b %}\n- name: x\n{% endfor %}",
    "twice.yaml": "image: a\nimage: b",
    "alerts.yaml": GRAFANA_ALERTS,
    "r_test.yml": TESTS,
    "tsconfig.json": '{\n// A comment.\n"include": ["src"]}',
    "table.json": {"rows": [[1, 2]], "columns": ["a", "b"]},
    "solar.json": {"panels": 12},
    "summary.json": {"format": "planner-summary/v1", "queries": []},
    "words.yml": "just some words",
}
INVALID = {
    "cut.yml": RULES[:-3],
    "garbage.yml": "a: b: c",
    "cut.json": '{"uid": "d", "panels": [',
    "shape.json": {"uid": "d", "panels": 5},
    "singular.yml": f"group: [{{name: g, rules: [{RULE}]}}]",
    "ungrouped.yml": f"rules: [{RULE}]",
    "listed.yml": f"- {{name: g, rules: [{RULE}]}}",
    "mapping.yml": f"groups: {{name: g, rules: [{RULE}]}}",
    "lost.yml": f"groups: [{{name: g, alerts: [{RULE}]}}]",
    "resource.yml": f"kind: PrometheusRule\nspec: {{rules: [{RULE}]}}",
    "twice.yml": f"groups: [{{name: g, name: h, rules: [{RULE}]}}]",
    "facts.yaml": "sources: {x: 1000}",
    "use.yaml": "dashboards: {viewer: 3}",
    "workload.yaml": "queries: [{promql: x}]\nevery: 1m\nphase: 0s",
}
UNSUPPORTED = {
    "helm.yaml": f"{{{{- if .Values.on }}}}\ngroups: [{RULE}]",
    "jinja.yml": f"groups:\n{{% for a in b %}}\n- {RULE}",
    "environment.yml": f"groups:\n- name: g\n  interval: ${{EVERY}}\n  rules: [{RULE}]",
    "values.yaml": f"extraRules: {{mine: {{groups: [{{name: g, rules: [{RULE}]}}]}}}}",
    "managed.yaml": f"kind: ClusterRules\nspec: {{groups: [{{name: g, rules: [{RULE}]}}]}}",
    "map.yaml": {"kind": "ConfigMap", "data": {"r.yml": f"groups: [{{rules: [{RULE}]}}]"}},
}


@pytest.fixture
def beside_rules(write):
    def load(name, content, **options):
        write("all/r.yml", RULES)
        write(f"all/{name}", content)
        workload = load_workload("all", **options)
        assert [query.id for query in workload.queries] == ["r.yml#g/A"]
        return workload.provenance

    return load


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tools_file_is_passed_over_even_if_strict(beside_rules, name):
    provenance = beside_rules(name, FOREIGN[name], strict=True)
    assert provenance.warnings == ()
    assert {unread.kind for unread in provenance.unread} <= {UnreadKind.FOREIGN}


@pytest.mark.parametrize(
    ("kind", "name", "content"),
    [
        *((UnreadKind.INVALID, *file) for file in INVALID.items()),
        *((UnreadKind.UNSUPPORTED, *file) for file in UNSUPPORTED.items()),
    ],
)
def test_one_of_ours_that_cannot_be_read_is_reported(beside_rules, kind, name, content):
    provenance = beside_rules(name, content)
    (unread,) = provenance.unread
    assert (unread.kind, unread.origin.file) == (kind, f"all/{name}")
    assert provenance.warnings[-1].endswith(f"{unread.reason} (file skipped)")
    assert ("job:wanted" in unread.text) == ("job:wanted" in str(content))
    assert "job:wanted" not in repr(provenance)
    with pytest.raises(InputError, match=name):
        beside_rules(name, content, strict=True)


def test_the_text_of_grafanas_alerts_is_kept_and_that_of_rule_tests_is_not(beside_rules):
    assert beside_rules("r_test.yml", TESTS).unread == ()
    (unread,) = beside_rules("alerts.yaml", GRAFANA_ALERTS).unread
    assert "job:wanted" in unread.text


def test_a_resource_beside_rules_keeps_only_its_own_text(load):
    scaler = "kind: ScaledObject\nspec: {triggers: [{metadata: {query: 'job:wanted'}}]}"
    (unread,) = load(f"{RULES.replace('up', 'own')}\n---\n{scaler}").provenance.unread
    assert ("job:wanted" in unread.text, "own" in unread.text) == (True, False)


def test_by_name_only_rule_tests_are_passed_over(write):
    rules = write("r.yml", RULES)
    assert load_workload([rules, write("t.yml", TESTS)]).provenance.warnings == ()
    with pytest.raises(InputError, match="not a workload file"):
        load_workload([rules, write("p.yml", FOREIGN["prometheus.yml"])])
    with pytest.raises(InputError, match="Grafana's own alert rules"):
        load_workload([rules, write("a.yml", GRAFANA_ALERTS)])


def test_a_folder_of_only_foreign_files_has_no_queries(write):
    with pytest.raises(InputError, match="there are no queries"):
        load_workload(write("all/Chart.yaml", FOREIGN["Chart.yaml"]).parent)
