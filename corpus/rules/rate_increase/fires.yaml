why: An increase is the rate that is already summed, times the window.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: rate
    promql: sum by (job) (rate(requests_total[1m]))
  - id: increase
    promql: sum by (job) (increase(requests_total[1m]))
expect:
  rules_used: [rate_increase]
  shared: [[rate, increase]]
