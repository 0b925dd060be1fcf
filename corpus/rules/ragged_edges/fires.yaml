why: Thirty days every 30s come from wide panes and two short reads of raw data.
sources:
  c_total:
    type: counter
    series: 1000
    sample_interval: 15s
defaults: {every: 30s}
queries:
  - id: month
    promql: sum(increase(c_total[30d]))
expect:
  rules_used: [ragged_edges]
  cost_at_most: 0.05
