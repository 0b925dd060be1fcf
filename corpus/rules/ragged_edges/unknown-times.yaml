why: Panes on the epoch serve a query at unknown times and a rule group of unknown phase alike.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
queries:
  - id: ad-hoc
    promql: avg_over_time(latency[6h])
    rate: 0.02
  - id: rule
    promql: avg_over_time(latency[12h])
    every: 1m
expect:
  rules_used: [ragged_edges]
  shared: [[ad-hoc, rule]]
  cost_at_most: 0.1
