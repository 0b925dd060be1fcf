why: Distinct counts over 15 minutes and an hour merge one chain of HLL panes.
snapshot: summary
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
  accuracy: {max_error: 0.05}
queries:
  - id: quarter
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
  - id: hour
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 1 HOUR AND ts <= now()
expect:
  rules_used: [hll, tumbling_panes]
  sketches: [Hll(lg_k=13)]
  shared: [[quarter, hour]]
  cost_at_most: 0.1
