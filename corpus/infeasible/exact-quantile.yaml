why: An exact quantile cannot plan without raw data, and the plan says so by name.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: exact
    promql: quantile_over_time(0.99, latency[10m])
  - id: mean
    promql: avg_over_time(latency[10m])
expect:
  status: infeasible
