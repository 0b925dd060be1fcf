why: With no ingestion and nothing kept, one wide scan still serves both windows.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
deployment: {ingestion: false, keep_results: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: short
    promql: sum(rate(requests_total[5m]))
  - id: long
    promql: sum(rate(requests_total[1h]))
expect:
  rules_unused: [tumbling_panes, kept_steps]
  shared: [[short, long]]
