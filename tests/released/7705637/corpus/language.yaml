why: Each operator that a query can spell, on each kind of schedule.
snapshot: summary
include: _facts.yaml
defaults: {every: 1m, phase: 0s}
queries:
  - {id: subquery, promql: 'max_over_time(sum by (job) (rate(requests_total{job=~"a|b"}[2m]))[5m:1m])'}
  - {id: matching, promql: 'requests_total offset 1m > bool on (job) group_left () clamp(latency @ 60, -0, Inf)'}
  - {id: sets, promql: 'latency unless ignoring (code) requests_total{job!="a"} or vector(time())'}
  - {id: labels, promql: 'label_replace(latency, "team", "x$1", "job", "(.*)")', phase: null}
  - {id: counted, promql: 'count_values("n", round(latency, 50))', every: once, phase: null}
  - {id: graph, promql: 'sum without (code) (irate(requests_total[1m]))', range: {span: 3m, step: 1m}}
  - {id: absent, promql: 'absent(latency{job="z"})', group: alerts}
  - {id: scalar, promql: 'scalar(sum(latency)) ^ 2 % 7'}
  - {id: distinct, metricsql: 'distinct_over_time(latency[2m])'}
