why: An increase is scaled from the group that two rates have in common, which no query asks for.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 100000
    labels: {job: 50, zone: 2}
defaults: {every: 30s}
queries:
  - {id: all, promql: "sum(rate(requests_total[90s]))"}
  - {id: one, promql: 'sum(rate(requests_total{job="a",zone="b"}[90s]))'}
  - {id: increase, promql: "sum by (job, zone) (increase(requests_total[90s]))"}
expect:
  rules_used: [rate_increase, rollup]
