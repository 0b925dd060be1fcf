why: Distinct counts over two windows merge one chain of sketch panes.
snapshot: summary
sources:
  session_id: {type: gauge, series: 50, sample_interval: 100ms}
deployment: {families: [hll]}
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.1, metric: relative}}
queries:
  - id: last-10m
    metricsql: distinct_over_time(session_id[10m])
  - id: last-1h
    metricsql: distinct_over_time(session_id[1h])
expect:
  sketches: [Hll]
  shared: [[last-10m, last-1h]]
