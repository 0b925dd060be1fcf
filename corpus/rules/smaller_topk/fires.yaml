why: The top 3 are among the top 10 of each job.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: ten
    promql: topk by (job) (10, memory_bytes)
  - id: three
    promql: topk(3, memory_bytes)
expect:
  rules_used: [smaller_topk]
