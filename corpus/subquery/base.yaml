why: A subquery computes one new step a minute in place of 360.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: peak
    promql: max_over_time(sum by (job) (rate(requests_total[5m]))[6h:1m])
  - id: usual
    promql: avg_over_time(sum by (job) (rate(requests_total[5m]))[6h:1m])
expect:
  rules_used: [kept_steps]
  shared: [[peak, usual]]
  cost_at_most: 0.05
