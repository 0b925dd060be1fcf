why: Nested windows share one chain of sketch panes, kept for the longest.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 100ms
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.02, metric: rank}}
queries:
  - id: last-5m
    promql: quantile_over_time(0.95, latency[5m])
  - id: last-15m
    promql: quantile_over_time(0.95, latency[15m])
  - id: last-1h
    promql: quantile_over_time(0.95, latency[1h])
expect:
  sketches: [Kll]
  shared: [[last-5m, last-15m, last-1h]]
