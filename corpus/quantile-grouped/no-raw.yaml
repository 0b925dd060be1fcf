why: Grouped quantiles plan without raw data through DDSketch, since rank error would not survive.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.05}}
queries:
  - id: worst
    promql: max by (job) (quantile_over_time(0.99, latency[10m]))
  - id: typical
    promql: avg by (job) (quantile_over_time(0.5, latency[10m]))
expect:
  sketches: [DDSketch]
  shared: [[worst, typical]]
