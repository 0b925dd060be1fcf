why: A ratio adds the errors of its sides, so a target of 0.05 needs sketches of 0.02.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.05, metric: relative}}
queries:
  - id: tail
    promql: quantile_over_time(0.99, latency[10m]) / quantile_over_time(0.5, latency[10m])
expect:
  sketches: [DDSketch(alpha=0.02)]
