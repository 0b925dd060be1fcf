why: Queries on different datasources share nothing, even with a constant in common.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: east
    promql: sum(latency) or vector(0)
    datasource: east
  - id: west
    promql: sum(latency) or vector(0)
    datasource: west
expect:
  not_shared: [[east, west]]
