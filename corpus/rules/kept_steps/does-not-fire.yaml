why: A step is not final when it reads the end of the range, or the future.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: at-end
    promql: sum(latency @ end())
    range: {span: 1h, step: 1m}
  - id: ahead
    promql: sum(latency offset -5m)
    range: {span: 1h, step: 1m}
expect:
  rules_not_offered: [kept_steps, tumbling_panes]
