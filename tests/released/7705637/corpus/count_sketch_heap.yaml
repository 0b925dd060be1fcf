why: A count_sketch_heap sketch.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false, families: [count_sketch_heap]}
queries:
  - id: estimate
    dialect: duckdb
    sql: SELECT client, sum(bytes) AS n FROM visits WHERE ts > now() - INTERVAL 5 MINUTE AND ts <= now() GROUP BY client ORDER BY n DESC LIMIT 2
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.05}
