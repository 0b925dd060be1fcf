why: A filter reads what another query filtered on its way, since that has fewer series to test.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 10000
    sample_interval: 15s
    labels: {job: 50, zone: 2, code: 2}
defaults: {every: 30s, phase: 0s}
queries:
  - id: all
    promql: group without (code, zone) (avg_over_time(latency[10m]))
  - id: some
    promql: group without (code, zone) (avg_over_time(latency{code!~"b.*"}[10m]))
  - id: few
    promql: group without (zone) (avg_over_time(latency{code!~"b.*",job="a"}[10m]))
expect:
  rules_used: [rollup]
