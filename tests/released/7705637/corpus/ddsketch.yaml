why: A ddsketch sketch.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false, families: [ddsketch]}
queries:
  - id: estimate
    promql: 1000 * quantile_over_time(0.9, latency[5m])
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.05, metric: relative, scope: whole_result}
