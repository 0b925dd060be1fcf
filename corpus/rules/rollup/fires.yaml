why: Sums by job, by code and of errors all come from one sum by both, which no query asks for.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: by-job
    promql: sum by (job) (rate(requests_total[1m]))
  - id: by-code
    promql: sum by (code) (rate(requests_total[1m]))
  - id: errors
    promql: sum(rate(requests_total{code="500"}[1m]))
expect:
  rules_used: [rollup]
  shared: [[by-job, by-code, errors]]
