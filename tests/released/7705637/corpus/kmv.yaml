why: A kmv sketch.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false, families: [kmv]}
queries:
  - id: estimate
    dialect: duckdb
    sql: SELECT count(DISTINCT client) AS n FROM visits WHERE ts > now() - INTERVAL 5 MINUTE AND ts <= now()
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.1, failure_probability: 0.05}
