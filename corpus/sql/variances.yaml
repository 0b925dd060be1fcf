why: Sample and population variances read one state.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: sample
    sql: |
      SELECT city, stddev_samp(latency) FROM requests WHERE ts > now() - INTERVAL '10 minutes' GROUP BY city
  - id: population
    sql: |
      SELECT city, var_pop(latency) FROM requests WHERE ts > now() - INTERVAL '10 minutes' GROUP BY city
expect:
  rules_used: [exact_accumulator]
  shared: [[sample, population]]
