why: A sum by job has forgotten the labels that a filter would need, and maxima do not make sums.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: by-job
    promql: sum by (job) (memory_bytes{instance="a"})
  - id: largest
    promql: max(memory_bytes{instance="b"})
expect:
  rules_not_offered: [rollup]
