why: A HAVING compares the count, and no error survives a comparison.
sources:
  flows:
    type: table
    time_column: ts
    rows_per_second: 10000
    columns:
      ts: timestamp
      src_ip: {type: text, distinct: 100000, nullable: false}
      port: {type: integer, distinct: 20}
defaults:
  every: 1m
  phase: 0s
  dialect: duckdb
  accuracy: {max_error: 0.05}
queries:
  - id: busy
    sql: |
      SELECT port FROM flows
      WHERE ts > now() - INTERVAL 15 MINUTE AND ts <= now()
      GROUP BY port HAVING count(DISTINCT src_ip) > 1000
expect:
  rules_not_offered: [hll, kmv, univmon]
  sketches: []
