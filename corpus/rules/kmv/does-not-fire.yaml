why: Every sketch of a distinct count can fail, so δ = 0 rules them all out.
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 10000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
defaults:
  every: 1m
  phase: 0s
  dialect: duckdb
  accuracy: {max_error: 0.05, failure_probability: 0}
queries:
  - id: distinct
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
expect:
  rules_not_offered: [hll, kmv, univmon]
  sketches: []
