why: An average and a quantile over all series roll up from the states by job, not from their values.
snapshot: summary
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: mean-by-job
    promql: avg by (job) (memory_bytes)
  - id: mean
    promql: avg(memory_bytes)
  - id: median-by-job
    promql: quantile by (job) (0.5, memory_bytes)
    accuracy: {max_error: 0.1, metric: relative}
  - id: median
    promql: quantile(0.5, memory_bytes)
    accuracy: {max_error: 0.1, metric: relative}
expect:
  rules_used: [rollup]
  shared: [[mean-by-job, mean], [median-by-job, median]]
