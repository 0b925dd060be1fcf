why: A rule would lose a name or an order, or would read an unsettled time.
deployment: {engine: prometheus}
defaults:
  every: 30s
  range: {span: 6h, step: 1m}
queries:
  - id: named
    promql: last_over_time(temperature[1h])
  - id: ordered
    promql: topk(3, temperature) * 2
  - id: at-end
    promql: sum(temperature @ end())
expect:
  rules_not_offered: [new_recordings]
