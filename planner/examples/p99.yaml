why: One quantile with no raw data, which is small enough to read stage by stage.
sources:
  latency: {type: gauge, series: 1000, sample_interval: 1s}
deployment: {raw_retained: false}
queries:
  - id: p99
    promql: quantile_over_time(0.99, latency[10m])
    every: 1m
    phase: 0s
    accuracy: {max_error: 0.01, failure_probability: 0.01, metric: rank}
