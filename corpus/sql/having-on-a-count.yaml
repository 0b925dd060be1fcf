why: HAVING on an exact count leaves the percentile beside it free to be estimated.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s, accuracy: {max_error: 0.01, metric: rank}}
queries:
  - id: busy
    sql: |
      SELECT city, quantile_cont(latency, 0.99) AS p99 FROM requests
      WHERE ts > now() - INTERVAL '10 minutes' GROUP BY city HAVING count(*) > 100
expect:
  sketches: [Kll]
