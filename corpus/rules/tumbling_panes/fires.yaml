why: A 90s window every 1m needs 30s panes, which a 5m window every 30s shares.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: odd
    promql: sum_over_time(latency[90s])
  - id: quick
    promql: sum_over_time(latency[5m])
    every: 30s
expect:
  rules_used: [tumbling_panes]
  shared: [[odd, quick]]
