why: Count-Min has no bound on weights that may be negative.
sources:
  flow_bytes:
    type: gauge
    series: 1000000
    sample_interval: 15s
    labels: {job: 2}
deployment: {families: [count_min_heap]}
defaults: {every: 1m, phase: 0s}
queries:
  - id: heavy
    promql: topk by (job) (5, sum_over_time(flow_bytes[10m]))
    accuracy: {max_error: 0.01, failure_probability: 0.001, metric: frequency}
expect:
  rules_not_offered: [count_min_heap]
  sketches: []
