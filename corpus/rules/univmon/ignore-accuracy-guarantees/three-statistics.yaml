why: The distinct count, entropy and L2 norm of one column are read from one UnivMon.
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
  accuracy: {max_error: 0.1}
queries:
  - id: distinct
    sql: |
      SELECT count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
  - id: entropy
    sql: |
      SELECT -sum(p * log2(p)) FROM (
        SELECT count(*) / sum(count(*)) OVER () AS p FROM flows
        WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
        GROUP BY src_ip)
  - id: l2
    sql: |
      SELECT sqrt(sum(c * c)) FROM (
        SELECT count(*) AS c FROM flows
        WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
        GROUP BY src_ip)
expect:
  rules_unused: [hll, kmv, hydra]
  sketches: [UnivMon]
  shared: [[distinct, entropy, l2]]
  cost_at_most: 0.1
