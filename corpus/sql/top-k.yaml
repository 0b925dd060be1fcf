why: ORDER BY with LIMIT is a top-k, which one heap sketch can answer.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s, accuracy: {max_error: 0.01, metric: frequency}}
queries:
  - id: heaviest
    sql: |
      SELECT client, sum(bytes) AS total FROM requests
      WHERE ts > now() - INTERVAL '30 minutes' GROUP BY client ORDER BY total DESC LIMIT 10
expect:
  sketches: [CountMinHeap]
  rules_used: [fuse]
