why: Three selections of one exact quantile are filters on a fourth, which no query asks for.
sources:
  requests_total:
    type: counter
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
- id: q2
  promql: min by (job) (quantile_over_time(0.9, requests_total{code!~"b.*"}[5m])) unless min by (job) (quantile_over_time(0.9, requests_total{job!="a",job!="b"}[5m]))
  every: once
- id: derived
  promql: quantile_over_time(0.9, requests_total{code!="b"}[5m])
  every: once
expect:
  cost_at_most: 0.527141
