why: A count with a FILTER is picked out of counts that also give the total.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: ratio
    sql: |
      SELECT city, count(*) FILTER (WHERE status >= 500) / count(*) AS errors FROM requests
      WHERE ts > now() - INTERVAL '30 minutes' GROUP BY city
expect:
  rules_used: [tumbling_panes]
  cost_at_most: 0.1
