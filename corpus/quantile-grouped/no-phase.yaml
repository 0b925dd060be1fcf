why: Grouped quantiles share one sketch with no phase declared.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, accuracy: {max_error: 0.05}}
queries:
  - id: worst
    promql: max by (job) (quantile_over_time(0.99, latency[10m]))
  - id: typical
    promql: avg by (job) (quantile_over_time(0.5, latency[10m]))
expect:
  sketches: [DDSketch]
  shared: [[worst, typical]]
