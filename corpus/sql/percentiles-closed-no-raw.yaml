why: Windows that have both ends still share sketch panes, with no rows retained.
snapshot: summary
include: _tables.yaml
deployment: {raw_retained: false}
defaults: {dialect: duckdb, every: 1m, phase: 0s, accuracy: {max_error: 0.01, metric: rank}}
queries:
  - id: city-5m
    sql: |
      SELECT city, quantile_cont(latency, 0.95) AS p FROM requests
      WHERE ts >= now() - INTERVAL '5 minutes' GROUP BY city
  - id: city-15m
    sql: |
      SELECT city, quantile_cont(latency, 0.99) AS p FROM requests
      WHERE ts >= now() - INTERVAL '15 minutes' GROUP BY city
  - id: all-5m
    sql: |
      SELECT quantile_cont(latency, 0.5) AS p FROM requests
      WHERE ts >= now() - INTERVAL '5 minutes'
  - id: all-15m
    sql: |
      SELECT quantile_cont(latency, 0.99) AS p FROM requests
      WHERE ts >= now() - INTERVAL '15 minutes'
expect:
  sketches: [Kll]
  rules_used: [closed_windows, rollup]
  shared: [[city-5m, city-15m, all-5m, all-15m]]
