why: Offsets that are multiples of the interval share panes at any phase.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m}
queries:
  - id: now
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[5m]))
      / sum by (job) (rate(requests_total[5m]))
  - id: earlier
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[5m] offset 10m))
      / sum by (job) (rate(requests_total[5m] offset 10m))
  - id: hour-before
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[1h] offset 5m))
      / sum by (job) (rate(requests_total[1h] offset 5m))
expect:
  rules_used: [tumbling_panes]
  shared: [[now, earlier, hour-before]]
  cost_at_most: 0.5
