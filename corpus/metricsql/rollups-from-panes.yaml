why: Rollups that lower to PromQL get its accumulators, and so plan without raw data.
snapshot: summary
sources:
  temperature: {type: gauge, series: 1000, sample_interval: 5s, labels: {site: 10, sensor: 100}}
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: silence
    metricsql: lag(temperature[10m])
  - id: latest
    promql: last_over_time(temperature[10m])
  - id: swing
    metricsql: range_over_time(temperature[10m])
  - id: peak
    promql: max_over_time(temperature[10m])
  - id: either
    metricsql: avg_over_time(temperature{site="a" or sensor="b"}[10m])
expect:
  sketches: []
  rules_used: [tumbling_panes]
  shared: [[silence, latest], [swing, peak]]
