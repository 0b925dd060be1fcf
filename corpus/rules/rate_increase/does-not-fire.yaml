why: An increase over one window is no multiple of a rate over another.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: rate
    promql: sum(rate(requests_total[1m]))
  - id: increase
    promql: sum(increase(requests_total[2m]))
expect:
  rules_not_offered: [rate_increase]
