why: Two queries share one view, by the key that one groups by and the other filters on.
deployment: {engine: clickhouse}
schema:
  dialect: clickhouse
  sql: CREATE TABLE hits (ts DateTime, city String, bytes UInt32) ENGINE = MergeTree ORDER BY ts
defaults: {every: 1m, dialect: clickhouse}
queries:
  - id: by-city
    sql: SELECT city, sum(bytes) FROM hits WHERE ts > now() - INTERVAL 1 DAY GROUP BY city
  - id: oslo
    sql: SELECT max(bytes) FROM hits WHERE ts > now() - INTERVAL 12 HOUR AND city = 'Oslo'
expect:
  rules_used: [materialized_views]
  shared: [[by-city, oslo]]
  cost_at_most: 0.1
