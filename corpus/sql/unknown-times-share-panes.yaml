why: A query at unknown times reads ragged panes, so one finer chain serves it and a scheduled one.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb}
queries:
  - id: by-city
    rate: 0.01
    sql: SELECT city, count(*) FROM requests WHERE ts > now() - INTERVAL 1 HOUR GROUP BY city
  - id: by-status
    every: 1m
    phase: 0s
    sql: SELECT status, count(*) FROM requests WHERE ts > now() - INTERVAL 1 HOUR GROUP BY status
expect:
  rules_used: [ragged_edges, rollup]
  shared: [[by-city, by-status]]
