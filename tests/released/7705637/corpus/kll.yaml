why: A kll sketch.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false, families: [kll]}
queries:
  - id: estimate
    promql: quantile_over_time(0.9, latency[5m])
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.01, metric: rank}
