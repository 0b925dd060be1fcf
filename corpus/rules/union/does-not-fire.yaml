why: Selections that overlap would count a series twice.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: low
    promql: sum(rate(requests_total{code=~"200|404"}[1m]))
  - id: high
    promql: sum(rate(requests_total{code=~"404|500"}[1m]))
  - id: all
    promql: sum(rate(requests_total{code=~"200|404|500"}[1m]))
expect:
  rules_not_offered: [union]
