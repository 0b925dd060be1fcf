why: One heap for each city serves two filters on the city, though its keys are clients.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: once, accuracy: {max_error: 0.05, metric: frequency}}
queries:
  - id: four
    sql: |
      SELECT client, count(*) AS n FROM requests
      WHERE ts > now() - INTERVAL 15 MINUTE AND city IN ('Oslo', 'Lima', 'Kyiv', 'Pune')
      GROUP BY client ORDER BY n DESC LIMIT 3
  - id: five
    sql: |
      SELECT client, count(*) AS n FROM requests
      WHERE ts > now() - INTERVAL 15 MINUTE AND city IN ('Oslo', 'Lima', 'Kyiv', 'Pune', 'Bern')
      GROUP BY client ORDER BY n DESC LIMIT 3
deployment:
  unit_costs: {counter_update: 1.0e-6}
expect:
  sketches: [CountMinHeap]
  rules_used: [rollup]
  shared: [[four, five]]
