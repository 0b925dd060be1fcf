why: A smaller δ, over the whole result, buys a larger KLL.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: p90
    promql: quantile_over_time(0.9, latency[10m])
    accuracy: {max_error: 0.01, failure_probability: 0.001, metric: rank, scope: whole_result}
expect:
  rules_used: [kll]
  sketches: [Kll(k=547)]
