why: A long overall window is merged from the panes that a short one keeps by city.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s, accuracy: {max_error: 0.01, metric: rank}}
queries:
  - id: city-5m
    sql: |
      SELECT city, quantile_cont(latency, 0.95) AS p FROM requests
      WHERE ts > now() - INTERVAL '5 minutes' GROUP BY city
  - id: all-15m
    sql: |
      SELECT quantile_cont(latency, 0.99) AS p FROM requests
      WHERE ts > now() - INTERVAL '15 minutes'
expect:
  rules_used: [rollup]
  shared: [[city-5m, all-15m]]
