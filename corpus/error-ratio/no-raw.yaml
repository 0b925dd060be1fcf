why: Counter panes are filled at ingestion, so error ratios need no raw data.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: 5m-ratio
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[5m]))
      / sum by (job) (rate(requests_total[5m]))
  - id: 1h-ratio
    promql: >-
      sum by (job) (rate(requests_total{code="500"}[1h]))
      / sum by (job) (rate(requests_total[1h]))
expect:
  rules_used: [tumbling_panes]
  shared: [[5m-ratio, 1h-ratio]]
  cost_at_most: 0.5
