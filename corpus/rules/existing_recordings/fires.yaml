why: A query filters and regroups what a rule already records, and no rule is added.
snapshot: summary
deployment: {engine: prometheus}
include: [_rules.yml]
queries:
  - id: errors
    promql: sum by (job) (rate(requests_total{code="500"}[5m]))
    every: 30s
    range: {span: 6h, step: 1m}
expect:
  rules_used: [existing_recordings]
  rules_unused: [new_recordings]
