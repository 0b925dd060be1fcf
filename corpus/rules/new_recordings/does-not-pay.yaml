why: A rule for a query that runs once a day is offered, and costs more than it saves.
deployment: {engine: prometheus}
queries:
  - id: seldom
    promql: sum(temperature)
    every: 1d
    range: {span: 6h, step: 1m}
expect:
  rules_unused: [new_recordings]
