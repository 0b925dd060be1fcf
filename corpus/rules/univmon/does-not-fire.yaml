why: Entropy has no guarantee, so it stays exact however loose its target.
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
  accuracy: {max_error: 0.5}
queries:
  - id: entropy
    sql: |
      SELECT entropy(src_ip) FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
expect:
  rules_not_offered: [univmon]
  sketches: []
