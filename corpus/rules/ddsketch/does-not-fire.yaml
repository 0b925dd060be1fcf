why: No relative bound holds for a quantile of values that may be negative.
sources:
  clock_skew:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
defaults: {every: 1m, phase: 0s}
queries:
  - id: median
    promql: quantile_over_time(0.5, clock_skew[10m])
    accuracy: {max_error: 0.05, metric: relative}
expect:
  rules_not_offered: [ddsketch]
