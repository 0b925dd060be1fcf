why: A hydra sketch.
snapshot: summary
include: ../_facts.yaml
deployment: {raw_retained: false, families: [hydra]}
queries:
  - id: estimate
    dialect: duckdb
    sql: SELECT city, count(DISTINCT client) AS n FROM visits WHERE ts > now() - INTERVAL 5 MINUTE AND ts <= now() GROUP BY city ORDER BY city
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.1}
