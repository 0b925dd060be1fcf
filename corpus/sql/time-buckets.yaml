why: A chart by the minute keeps panes, each of which holds only its own buckets.
snapshot: summary
include: _tables.yaml
defaults: {dialect: clickhouse, every: 1m, phase: 0s}
queries:
  - id: chart
    sql: |
      SELECT toStartOfMinute(ts) AS minute, city, count() AS n, max(bytes) AS largest
      FROM requests WHERE ts >= now() - INTERVAL 1 HOUR AND ts < now()
      GROUP BY minute, city ORDER BY minute
expect:
  rules_used: [tumbling_panes]
  cost_at_most: 0.05
