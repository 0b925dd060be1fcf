why: Coarser groups and a filter on a key come from the finest groups.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: fine
    sql: |
      SELECT city, status, avg(bytes) FROM requests WHERE ts > now() - INTERVAL '10 minutes' GROUP BY ALL
  - id: coarse
    sql: |
      SELECT city, avg(bytes) FROM requests WHERE ts > now() - INTERVAL '10 minutes' GROUP BY ALL
  - id: errors
    sql: |
      SELECT avg(bytes) FROM requests WHERE ts > now() - INTERVAL '10 minutes' AND status IN (500, 503)
expect:
  rules_used: [rollup]
  shared: [[fine, coarse, errors]]
