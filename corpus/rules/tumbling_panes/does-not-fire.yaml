why: At unknown times no pane edge can be put under a window.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {rate: 0.2}
queries:
  - id: ad-hoc
    promql: sum_over_time(latency[1h])
expect:
  rules_not_offered: [tumbling_panes, kept_steps]
