why: A query every 5m reads the steps that a panel keeps every 1m.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: panel
    promql: sum(rate(requests_total[1m]))
    range: {span: 1h, step: 1m}
  - id: slow
    promql: sum(rate(requests_total[1m]))
    every: 5m
expect:
  rules_used: [kept_steps]
  shared: [[panel, slow]]
