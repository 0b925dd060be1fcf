why: Rank error does not survive arithmetic.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: millis
    promql: 1000 * quantile_over_time(0.9, latency[10m])
    accuracy: {max_error: 0.05, metric: rank}
expect:
  rules_not_offered: [kll, ddsketch]
