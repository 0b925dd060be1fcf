why: Two groups at one declared phase share panes.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 20s}
queries:
  - id: first
    promql: sum_over_time(latency[10m])
    group: a
  - id: second
    promql: sum_over_time(latency[5m])
    group: b
expect:
  rules_used: [tumbling_panes]
  shared: [[first, second]]
