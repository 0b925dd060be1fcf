why: ClickHouse's SQL.
snapshot: summary
include: _facts.yaml
defaults: {dialect: clickhouse, every: 1m, phase: 0s}
queries:
  - id: combinators
    sql: |
      SELECT status, countIf(bytes > 300) AS large, uniqExact(client) AS clients, quantileExact(0.5)(bytes) AS p50
      FROM visits WHERE ts > now() - 300 GROUP BY status ORDER BY status
  - id: minutes
    sql: |
      SELECT toStartOfMinute(ts) AS t, multiIf(status < 400, 'good', 'bad') AS kind, sum(bytes) AS total
      FROM visits WHERE ts > now() - INTERVAL 2 MINUTE GROUP BY t, kind ORDER BY t, kind
