why: An exact rate and an approximate top-k over a million counters, which share their input.
sources:
  http_requests_total:
    type: counter
    series: 1000000
    sample_interval: 15s
    labels: {job: 10}
defaults: {every: 10s}
queries:
  - id: rate
    promql: sum by (job) (rate(http_requests_total[1m]))
  - id: top
    promql: topk by (job) (10, sum_over_time(http_requests_total[1m]))
    accuracy: {max_error: 0.01, failure_probability: 0.001, metric: frequency}
