"""Mistakes that the docs name, each beside the nearest thing that is right."""

_QUERY = "queries: [{promql: up, @}]"
_SQL = "queries: [{sql: SELECT 1, @}]"
_ANY = "queries: [{promql: up}]\n@"
_GROUP = "groups: [{name: a, rules: [{alert: A, expr: up}], @}]"
_RULE = "groups: [{name: a, rules: [{expr: up, @}]}]"
_BOARD = """'{"uid": "a", "panels": [{"id": 1, "targets": [{"expr": "up"}]}]}'"""
_TIME = '{"panels": [{"id": 1, "targets": [{"expr": "up"}]}], @}'
_PANEL = '{"panels": [{"id": 1, "targets": [{"expr": "up"}], @}]}'
_RULES = "[{name: a, rules: [{alert: A, expr: up}]}]"
_ENTRY = (
    '{"params": {"end": "2024-01-01T00:00:00Z", "query": "up", "start": "2024-01-01T00:00:00Z", '
    '"step": 0}, "ts": "2024-01-01T00:00:00Z"}'
)

BESIDE = {
    "rules.yml": f"groups: {_RULES}",
    "facts.yaml": "sources: {up: {series: 5}}",
    "back.yaml": "include: [typed.yaml]",
}
"""The files beside `typed.yaml`."""

MISTAKES = (
    (_QUERY, "metricsql: up", "id: a"),
    (_QUERY, "every: 1m, rate: 1", "every: 1m"),
    (_QUERY, "phase: 1s", "phase: 1s, every: 1m"),
    (_QUERY, "phase: 1s, every: once", "phase: null, every: once"),
    (_QUERY, "every: 0s", "every: 1ms"),
    (_QUERY, "every: 1.5ms", "every: 1.5s"),
    (_QUERY, "every: 101y", "every: 100y"),
    (_QUERY, "every: 60", "every: 60s"),
    (_QUERY, "evry: 1m", "every: 1m"),
    (_QUERY, "rate: 0", "rate: 1e-3"),
    (_QUERY, "id: ' '", "id: 1.10"),
    (_QUERY, "dialect: duckdb", "datasource: duckdb"),
    (_QUERY, "range: {span: 1h}", "range: {span: 1h, step: 1m}"),
    (_QUERY, "accuracy: 0.01", "accuracy: exact"),
    (_QUERY, "accuracy: {max_error: 1}", "accuracy: {max_error: 1, metric: absolute}"),
    (_QUERY, "accuracy: {max_error: 0}", "accuracy: {max_error: 0.99}"),
    ("queries: [{promql: up, accuracy: {max_error: 0.1, failure_probability: @}}]", "1", "0"),
    ("queries: [{id: a, promql: up}, {id: @, promql: up}]", "a", "b"),
    ("queries: [@]", "{id: a}", "{id: a, promql: up}"),
    ("queries: [@]", "up", "{promql: up}"),
    ("queries: [{promql: '@'}]", " ", "up"),
    ("queries: [{promql: '@'}]", "median_over_time(up[5m])", "last_over_time(up[5m])"),
    ("queries: [{promql: '@', range: {span: 1h, step: 1m}}]", "up[5m]", "1"),
    (_SQL, "id: a", "dialect: postgresql"),
    (_SQL, "dialect: mysql", "dialect: DuckDB"),
    (_SQL, "dialect: duckdb, range: {span: 1h, step: 1m}", "dialect: duckdb, range: null"),
    (_ANY, "---\nqueries: []", "---"),
    (_ANY, "queries: []", "why: a"),
    (_ANY, "sources: {up: {series: -1}}", "sources: {up: {series: 0}}"),
    (_ANY, "sources: {up: {type: gauge, rows: 5}}", "sources: {t: {type: table, rows: 5}}"),
    ("sources: {up: {series: 5, selectors: {'{a=\"b\"}': @}}}\nqueries: [{promql: up}]", "6", "5"),
    (_ANY, "sources: {up: {selectors: {a: 1}}}", "sources: {up: {selectors: {'{a=\"b\"}': 1}}}"),
    (_ANY, "sources: {'{__name__=\"up\"}': {}}", "sources: {'{job=\"a\"}': {series: 1}}"),
    (_ANY, "deployment: {families: [kl]}", "deployment: {families: []}"),
    (_ANY, "deployment: {ingestion: maybe}", "deployment: {ingestion: no}"),
    ("deployment: {unit_costs: {read_sample: @}}\nqueries: [{promql: up}]", "1e-40", "0"),
    (_ANY, "dashboards: {open_share: 2}", "dashboards: {open_share: 1}"),
    ("include: [facts.yaml, rules.yml]\nsources: {up: {series: @}}", "6", "5"),
    ("include: [facts.yaml, rules.yml]\nsources: {up: {series: @}}", "4", "0"),
    ("include: [@]", "nothing.yml", "rules.yml"),
    ("include: [@]", "' '", "'rul*'"),
    ("include: [rules.yml, @]", "back.yaml", "'t*.yaml'"),
    ("include: [{path: rules.yml, exclude: @}]", "'*.yml'", "'*.json'"),
    ("include: [{path: rules.yml, defaults: {@}}]", "every: once", "every: 5m"),
    ("include: [{path: rules.yml, defaults: {@}}]", "group: a", "datasource: a"),
    ("include: [{path: rules.yml, variables: {@}}]", "job: a", ""),
    ("defaults: &d {every: 1m}\nqueries: [{<<: *@, promql: up}]", "e", "d"),
    ("queries: [{promql: up}]\nwhy: @", "[" * 101 + "]" * 101, "a"),
    (_GROUP, "interval: 1m, eval_offset: 61s", "interval: 1m, eval_offset: 60s"),
    (_GROUP, "interval: $INTERVAL", "interval: 90"),
    (_GROUP, "interval: {}", "interval: null"),
    (_GROUP, "query_offset: []", "query_offset: ''"),
    (_GROUP, "intervall: 1m", "shard: 1"),
    (_RULE, "alert: A, record: a", "record: a"),
    (_RULE, "alert: A, for: soon", "alert: A, for: 1.5m30s"),
    (_RULE, "alert: A, lables: {}", "alert: A, owner: a"),
    (_RULE, "alert: A, annotations: {a: '{{ $value'}", "alert: A, annotations: {a: '{{ 1 }}'}"),
    (_RULE, "alert: A, labels: {a: '{{ $value'}", "record: a, labels: {a: '{{'}"),
    ("groups: [{name: @, rules: [{alert: A, expr: up}]}]", "''", "a"),
    ("groups: [{name: a, @: [{alert: A, expr: up}]}]", "rule", "rules"),
    (f"kind: PrometheusRule\nspec: {{@: {_RULES}}}", "rules", "groups"),
    (f"status: success\ndata: {{groupNextToken: @, groups: []}}\n---\ngroups: {_RULES}", "a", "''"),
    (f"kind: ConfigMap\ndata: {{a.json: {_BOARD}}}\nbinaryData: {{@: a}}", "b.json.gz", "b.png"),
    (f"kind: GrafanaDashboard\nspec: {{@}}\n---\ngroups: {_RULES}", "url: a", "configMapRef: {}"),
    ("@", "format: planner-summary/v1", "include: rules.yml"),
    ("groups: [{name: a, rules: [{@}]}]", "title: A, data: []", "alert: A, expr: up"),
    (_TIME, '"time": {"from": "now", "to": "now"}', '"time": {"from": "now-1s", "to": "now"}'),
    (_TIME, '"time": {"from": "2024-01-01", "to": "now"}', '"time": {"from": "now-1M/M"}'),
    (_TIME, '"timepicker": {"nowDelay": "6h"}', '"timepicker": {"nowDelay": "5h"}'),
    (_TIME, '"refresh": "often"', '"refresh": "30"'),
    (_PANEL, '"interval": "soon"', '"interval": "1M"'),
    (_PANEL, '"maxDataPoints": -1', '"maxDataPoints": "100"'),
    (
        '{"panels": [{"id": 1, "targets": [{"expr": "up"}]}, @]}',
        '{"libraryPanel": {"uid": "a"}}',
        "{}",
    ),
    (f"{_ENTRY}\n@\n{_ENTRY}\n", "panic: out of memory", " "),
    (f"{_ENTRY}\n@\n", _ENTRY.replace("Z", ""), _ENTRY),
    (f"{_ENTRY}\n@", _ENTRY[:-9], _ENTRY),
)
"""A file's text with an `@`, and what is wrong and what is right in that place."""
