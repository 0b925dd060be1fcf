why: A query every 5m is kept every 1m, to filter the scan that already runs there.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 1000
    sample_interval: 1m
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
  promql: sum_over_time(latency[6h])
  every: 1m
  phase: 0s
- id: q2
  promql: sum_over_time(latency[6h])
  every: 5m
  phase: 0s
- id: derived
  promql: mad_over_time(latency{job="a"}[15m])
  every: 5m
  phase: 0s
expect:
  cost_at_most: 0.500954
