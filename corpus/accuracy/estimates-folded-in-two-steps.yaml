why: A rollup folds the same estimates as the query does, so it fails no more often.
snapshot: summary
sources:
  port: {type: gauge, series: 20, sample_interval: 1ms, labels: {job: 5}}
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.1}}
queries:
  - id: by-job
    metricsql: max by (job) (distinct_over_time(port[2m]))
  - id: overall
    metricsql: max(distinct_over_time(port[2m]))
expect:
  status: optimal
  rules_used: [rollup]
  shared: [[by-job, overall]]
