why: An instant selector is answered from panes of the last sample.
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: by-job
    promql: sum by (job) (memory_bytes)
  - id: total
    promql: sum(memory_bytes)
expect:
  rules_used: [tumbling_panes]
  shared: [[by-job, total]]
