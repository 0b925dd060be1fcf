why: With no samples retained, a maximum comes from a mergeable state.
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: peak
    promql: max_over_time(latency[10m])
expect:
  rules_used: [exact_accumulator]
