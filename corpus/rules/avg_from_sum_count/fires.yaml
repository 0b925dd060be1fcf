why: An average is the quotient of a sum and a count that are there already.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: sum
    promql: sum by (job) (memory_bytes)
  - id: count
    promql: count by (job) (memory_bytes)
  - id: avg
    promql: avg by (job) (memory_bytes)
expect:
  rules_used: [avg_from_sum_count]
