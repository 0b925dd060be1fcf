why: Two selectors that overlap open each stored series once.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
deployment: {ingestion: false, keep_results: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: not-a
    promql: max(memory_bytes{job!="a"})
  - id: not-b
    promql: quantile_over_time(0.5, memory_bytes{job!="b"}[5m])
expect:
  rules_used: [shared_scan]
  shared: [[not-a, not-b]]
