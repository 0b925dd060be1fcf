why: Three quantiles of a classic histogram share its summed rates, and need no sketch.
sources:
  request_seconds_bucket:
    type: counter
    series: 2400
    sample_interval: 15s
    labels: {job: 4, instance: 50, le: 12}
defaults: {every: 1m, phase: 0s}
queries:
  - id: p50
    promql: histogram_quantile(0.5, sum by (job, le) (rate(request_seconds_bucket[5m])))
  - id: p90
    promql: histogram_quantile(0.9, sum by (job, le) (rate(request_seconds_bucket[5m])))
  - id: p99
    promql: histogram_quantile(0.99, sum by (job, le) (rate(request_seconds_bucket[5m])))
expect:
  sketches: []
  shared: [[p50, p90, p99]]
  cost_at_most: 0.34
