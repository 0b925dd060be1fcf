why: An exact quantile has no state of constant size.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: median
    promql: quantile_over_time(0.5, latency[5m])
expect:
  rules_not_offered: [exact_accumulator, tumbling_panes]
