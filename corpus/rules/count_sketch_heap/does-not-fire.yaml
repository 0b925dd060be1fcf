why: A share of the total weight is no bound on a value's relative error.
sources:
  flow_bytes:
    type: gauge
    series: 1000000
    sample_interval: 15s
    labels: {job: 2}
defaults: {every: 1m, phase: 0s}
queries:
  - id: heavy
    promql: topk by (job) (5, sum_over_time(flow_bytes[10m]))
    accuracy: {max_error: 0.01, metric: relative}
expect:
  rules_not_offered: [count_sketch_heap]
  sketches: []
