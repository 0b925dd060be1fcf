why: With no ingestion, panes are built from stored samples as each one closes.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {ingestion: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: hourly-mean
    promql: avg_over_time(latency[1h])
expect:
  rules_used: [tumbling_panes]
  cost_at_most: 0.2
