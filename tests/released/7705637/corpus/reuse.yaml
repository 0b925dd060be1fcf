why: One result from others.
snapshot: summary
include: _facts.yaml
defaults: {every: 1m, phase: 0s}
queries:
  - {id: errors, promql: 'sum(rate(requests_total{code=~"5.."}[1m]))'}
  - {id: others, promql: 'sum(rate(requests_total{code!~"5.."}[1m]))'}
  - {id: all, promql: 'sum(rate(requests_total[1m]))'}
  - {id: ragged, promql: 'sum(increase(requests_total[30d]))', every: 30s, phase: null}
  - {id: by-job, promql: 'max by (job) (latency)'}
  - {id: one-job, promql: 'max(latency{job="a"})'}
  - {id: two, promql: 'topk(2, latency)'}
  - {id: one, promql: 'topk(1, latency)'}
expect: {shared: [[errors, all]], not_shared: [[all, two]]}
