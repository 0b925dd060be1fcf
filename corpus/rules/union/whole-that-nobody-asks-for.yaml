why: Two parts make up a whole that no query wants, and a third query is filtered from that.
snapshot: summary
sources:
  latency: {type: gauge, series: 1000, sample_interval: 1s, labels: {job: 5, zone: 5}}
defaults: {every: 1m, phase: 0s}
queries:
  - id: one-job
    promql: sum_over_time(latency{job="a"}[5m])
  - id: other-jobs
    promql: sum_over_time(latency{job!="a"}[5m])
  - id: no-zone
    promql: sum_over_time(latency{zone=""}[5m])
expect:
  rules_used: [union, rollup]
