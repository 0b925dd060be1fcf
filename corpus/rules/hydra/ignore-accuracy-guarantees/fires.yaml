why: With 30,000 busy groups, one Hydra is smaller than a UnivMon for each.
snapshot: summary
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 3000000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
      dst_ip: {type: text, distinct: 30000}
defaults:
  every: 1m
  phase: 0s
  dialect: duckdb
  accuracy: {max_error: 0.1}
queries:
  - id: entropy
    sql: |
      SELECT dst_ip, entropy(src_ip) FROM flows
      WHERE ts > now() - INTERVAL 1 HOUR AND ts <= now()
      GROUP BY dst_ip
  - id: distinct
    sql: |
      SELECT dst_ip, count(DISTINCT src_ip) FROM flows
      WHERE ts > now() - INTERVAL 1 HOUR AND ts <= now()
      GROUP BY dst_ip
expect:
  rules_used: [hydra]
  sketches: ["Hydra(width=1024, depth=3)"]
  shared: [[entropy, distinct]]
