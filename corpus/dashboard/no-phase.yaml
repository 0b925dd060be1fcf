why: A panel's steps lie on the epoch's grid, so an unknown refresh phase costs nothing.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
defaults: {every: 1m}
queries:
  - id: errors
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[5m]))
      / sum by (job) (rate(requests_total[5m]))
    range: {span: 1h, step: 1m}
  - id: traffic
    promql: sum by (job) (rate(requests_total[5m]))
    range: {span: 1h, step: 1m}
  - id: memory
    promql: sum by (job) (memory_bytes)
    range: {span: 1h, step: 1m}
expect:
  rules_used: [kept_steps]
  shared: [[errors, traffic]]
  cost_at_most: 0.2
