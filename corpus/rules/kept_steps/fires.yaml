why: Two dashboards with one step read the same kept steps.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: team
    promql: max by (job) (latency)
    range: {span: 6h, step: 1m}
    group: team
  - id: wall
    promql: max by (job) (latency)
    range: {span: 1h, step: 1m}
    every: 30s
    group: wall
expect:
  rules_used: [kept_steps]
  shared: [[team, wall]]
  cost_at_most: 0.05
