why: At a tiny δ the short hashes of a small HLL collide too often, and KMV's do not.
snapshot: summary
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 10000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
deployment: {families: [hll, kmv]}
defaults:
  every: 1m
  phase: 0s
  dialect: duckdb
  accuracy: {max_error: 0.05, failure_probability: 1.0e-8}
queries:
  - id: distinct
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
expect:
  rules_used: [kmv]
  sketches: [Kmv(k=32768)]
