why: The heaviest of a million series come from a sketch for each job and pane.
sources:
  flow_bytes:
    type: gauge
    series: 1000000
    sample_interval: 15s
    labels: {job: 2}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: heavy
    promql: topk by (job) (5, sum_over_time(flow_bytes[10m]))
    accuracy: {max_error: 0.01, failure_probability: 0.001, metric: frequency}
expect:
  rules_used: [count_min_heap, fuse]
  sketches: [CountMinHeap]
