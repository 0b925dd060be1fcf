why: Parts and their whole are filtered from a selection that another query scans anyway.
snapshot: summary
sources:
  latency: {type: gauge, series: 1000, sample_interval: 1s, labels: {zone: 2, job: 5}}
defaults: {every: 1m, phase: 0s}
queries:
  - {id: a, promql: 'max by (zone) (max_over_time(latency{zone="a"}[1m]))'}
  - {id: b, promql: 'max by (zone) (max_over_time(latency{zone="b"}[1m]))'}
  - {id: both, promql: 'max by (zone) (max_over_time(latency{zone=~"a|b"}[1m]))'}
  - {id: other, promql: 'sum(sum_over_time(latency[1m]))'}
expect:
  shared: [[a, b, both, other]]
