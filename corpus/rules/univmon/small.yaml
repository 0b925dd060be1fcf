why: With no rows retained, a distinct count comes from UnivMon panes.
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 10000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
deployment: {raw_retained: false, keep_results: false, families: [univmon]}
defaults: {every: 1m, phase: 0s, dialect: duckdb, accuracy: {max_error: 0.005}}
queries:
  - id: distinct
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 5 MINUTE AND ts <= now()
expect:
  rules_used: [univmon]
