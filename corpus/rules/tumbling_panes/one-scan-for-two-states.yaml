why: Counts every 1m take 30s panes, so that one scan fills them and the maxima that need that width.
sources:
  latency: {type: gauge, series: 1000, sample_interval: 10ms}
deployment: {raw_retained: false}
defaults: {phase: 0s}
queries:
  - {id: peak, promql: "max_over_time(latency[5m])", every: 30s}
  - {id: count, promql: "count_over_time(latency[10m])", every: 1m}
expect:
  shared: [[peak, count]]
