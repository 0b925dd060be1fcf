why: A graph reads the rule that already records its expression.
deployment: {engine: prometheus}
include: [_one-rule.yml]
queries:
  - id: graph
    promql: sum by (job) (rate(requests_total[5m]))
    every: 1m
    range: {span: 6h, step: 1m}
expect:
  rules_used: [existing_recordings]
