why: With no rows retained, 30,000 distinct counts come from one chain of Hydra panes.
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 3000000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
      dst_ip: {type: text, distinct: 30000}
deployment: {raw_retained: false, keep_results: false, families: [hydra, univmon]}
defaults: {every: 1m, phase: 0s, dialect: duckdb, accuracy: {max_error: 0.1}}
queries:
  - id: distinct
    sql: |
      SELECT dst_ip, count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 5 MINUTE AND ts <= now()
      GROUP BY dst_ip
expect:
  rules_used: [hydra]
