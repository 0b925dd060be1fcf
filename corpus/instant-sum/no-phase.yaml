why: Instant sums share their selector with no phase declared.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m}
queries:
  - id: by-job
    promql: sum by (job) (memory_bytes)
  - id: total
    promql: sum(memory_bytes)
expect:
  shared: [[by-job, total]]
  cost_at_most: 0.51
