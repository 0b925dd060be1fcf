why: Every stage of one small query.
include: _facts.yaml
queries:
  - {id: peak, promql: 'max_over_time(latency[2m])', every: 1m, phase: 0s}
expect: {status: optimal, sketches: [], rules_used: [tumbling_panes], rules_unused: [kll], cost_at_most: 0.9}
