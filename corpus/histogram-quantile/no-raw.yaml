why: A classic histogram is counters, so its quantiles are exact without raw data.
sources:
  request_seconds_bucket:
    type: counter
    series: 2400
    sample_interval: 15s
    labels: {job: 4, instance: 50, le: 12}
deployment: {raw_retained: false}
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
