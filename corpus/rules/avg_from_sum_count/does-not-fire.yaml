why: An average by itself is one pass, and a sum and a count would be two.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: avg
    promql: avg by (job) (memory_bytes)
  - id: max
    promql: max by (job) (memory_bytes)
expect:
  rules_not_offered: [avg_from_sum_count]
