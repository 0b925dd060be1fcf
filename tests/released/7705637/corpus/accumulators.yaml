why: Each accumulator, in panes.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - {id: sum, promql: 'sum_over_time(latency[3m])'}
  - {id: count, promql: 'count_over_time(requests_total[3m])'}
  - {id: min, promql: 'min_over_time(latency[3m])'}
  - {id: max, promql: 'max_over_time(latency[3m])'}
  - {id: coarser, promql: 'max_over_time(latency[7d])', every: 5m}
  - {id: avg, promql: 'avg_over_time(latency{job="a"}[3m])'}
  - {id: variance, promql: 'stddev_over_time(latency[3m])'}
  - {id: last, promql: 'last_over_time(latency[3m])'}
  - {id: latest, promql: 'latency'}
  - {id: last_two, promql: 'idelta(latency[3m])'}
  - {id: counter, promql: 'rate(requests_total[3m])'}
  - {id: changes, promql: 'resets(requests_total[3m])'}
  - {id: regression, promql: 'predict_linear(latency[3m], 60)'}
