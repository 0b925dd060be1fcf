# With every rule on, the planner finds a plan this cheap. This case keeps it so.
why: A plan this cheap is known to exist, from the relation longer-window.
sources:
  latency:
    type: gauge
    series: 1000
    sample_interval: 1s
    labels:
      job: 5
      zone: 5
      code: 5
    non_negative: true
deployment:
  raw_retained: true
  ingestion: true
  keep_results: true
queries:
- id: q1
  promql: sum_over_time(latency[5m])
  every: 1m
  phase: 0s
- id: derived
  promql: sum_over_time(latency[10m])
  every: 1m
  phase: 0s
expect:
  cost_at_most: 0.39157931
