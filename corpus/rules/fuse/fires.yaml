why: A maximum of maxima keeps a pane for each job in place of one for each series.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: peak
    promql: max by (job) (max_over_time(memory_bytes[10m]))
  - id: total
    promql: sum(sum by (instance) (memory_bytes))
expect:
  rules_used: [fuse]
