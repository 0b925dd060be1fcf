why: An exact quantile needs raw samples.
snapshot: summary
include: _facts.yaml
deployment: {raw_retained: false}
queries:
  - {id: median, promql: 'quantile_over_time(0.5, latency[5m])', every: 1m}
expect: {status: infeasible}
