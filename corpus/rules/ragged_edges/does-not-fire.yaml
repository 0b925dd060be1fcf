why: Without raw data the ends of a window are gone, so only panes on its own edges will do.
sources:
  c_total:
    type: counter
    series: 1000
    sample_interval: 15s
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: day
    promql: sum(increase(c_total[1d]))
expect:
  rules_not_offered: [ragged_edges]
  rules_used: [tumbling_panes]
