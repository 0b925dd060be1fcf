why: Negative and regular-expression matchers, several on one label, filter a sum without a label.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: all
    promql: sum without (instance) (rate(requests_total{code!="200"}[1m]))
  - id: some
    promql: sum without (instance, job) (rate(requests_total{code=~"5..",code!="200",code!="501"}[1m]))
  - id: unlabelled
    promql: sum(rate(requests_total{code=""}[1m]))
expect:
  rules_used: [rollup]
  shared: [[all, some, unlabelled]]
