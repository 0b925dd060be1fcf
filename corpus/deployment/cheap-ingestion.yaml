why: Where ingestion-time CPU is cheap, the sums are computed there and kept.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
deployment: {unit_costs: {ingestion_weight: 0.1}}
defaults: {every: 1m, phase: 0s}
queries:
  - id: traffic
    promql: sum by (job) (rate(requests_total[1m]))
expect:
  rules_used: [tumbling_panes, kept_steps]
