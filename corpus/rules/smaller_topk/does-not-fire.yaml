why: The top 10 of all may miss a job's top 3, and the top 3 of each job may miss the top 10.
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
    promql: topk(10, memory_bytes)
  - id: three
    promql: topk by (job) (3, memory_bytes)
expect:
  rules_not_offered: [smaller_topk]
