why: A maximum of sums, and an average of averages, need the inner result first.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: largest
    promql: max(sum by (instance) (memory_bytes))
  - id: mean
    promql: avg(avg_over_time(memory_bytes[10m]))
expect:
  rules_not_offered: [fuse]
