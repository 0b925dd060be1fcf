why: Without raw data a rank error of 0.01 takes the floor size, and no larger.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.01, metric: rank}}
queries:
  - id: p99
    promql: quantile_over_time(0.99, latency[10m])
expect:
  sketches: [Kll(k=269)]
  rules_used: [tumbling_panes]
