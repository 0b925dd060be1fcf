why: Four windows of two burn-rate alerts read one chain of panes for each selector.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: page
    promql: >-
      sum(rate(requests_total{code="500"}[1h])) / sum(rate(requests_total[1h])) > 14.4 * 0.001
      and sum(rate(requests_total{code="500"}[5m])) / sum(rate(requests_total[5m])) > 14.4 * 0.001
  - id: ticket
    promql: >-
      sum(rate(requests_total{code="500"}[6h])) / sum(rate(requests_total[6h])) > 6 * 0.001
      and sum(rate(requests_total{code="500"}[30m])) / sum(rate(requests_total[30m])) > 6 * 0.001
expect:
  rules_used: [tumbling_panes]
  shared: [[page, ticket]]
  cost_at_most: 0.5
