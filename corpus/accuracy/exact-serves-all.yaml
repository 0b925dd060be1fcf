why: Once a quantile is computed exactly, a looser query reads that and builds no sketch.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: exact
    promql: quantile_over_time(0.9, latency[5m])
  - id: loose
    promql: quantile_over_time(0.9, latency[5m])
    accuracy: {max_error: 0.1}
expect:
  sketches: []
  shared: [[exact, loose]]
  cost_at_most: 0.5001
