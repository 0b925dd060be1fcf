why: Sketch panes are anchored at an undeclared phase.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, accuracy: {max_error: 0.01, metric: rank}}
queries:
  - id: p99
    promql: quantile_over_time(0.99, latency[10m])
expect:
  sketches: [Kll(k=269)]
  rules_used: [tumbling_panes]
