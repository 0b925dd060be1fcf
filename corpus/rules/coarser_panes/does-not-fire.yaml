why: Panes at one undeclared phase cannot make panes at another.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
queries:
  - id: recent
    promql: max_over_time(latency[1h])
    every: 1m
  - id: weekly
    promql: max_over_time(latency[7d])
    every: 1h
expect:
  rules_not_offered: [coarser_panes]
