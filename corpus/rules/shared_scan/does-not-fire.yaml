why: Two narrow selectors read less apart than any scan that covers both.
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
  - id: a
    promql: max(memory_bytes{job="a"})
  - id: b
    promql: min(memory_bytes{job="b"})
expect:
  rules_not_offered: [shared_scan]
  not_shared: [[a, b]]
