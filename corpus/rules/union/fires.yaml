why: The sum over all requests is that over errors and that over the rest.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: errors
    promql: sum(rate(requests_total{code=~"5.."}[1m]))
  - id: others
    promql: sum(rate(requests_total{code!~"5.."}[1m]))
  - id: all
    promql: sum(rate(requests_total[1m]))
expect:
  rules_used: [union]
  shared: [[errors, all], [others, all]]
