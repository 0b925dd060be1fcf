why: Hourly panes are merged from the 1m panes that another query needs.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: recent
    promql: max_over_time(latency[1h])
  - id: weekly
    promql: max_over_time(latency[7d])
    every: 1h
expect:
  rules_used: [coarser_panes]
  shared: [[recent, weekly]]
