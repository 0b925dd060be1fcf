why: A merge replaces this table's rows, and a view would still count the old ones.
deployment: {engine: clickhouse}
schema:
  dialect: clickhouse
  sql: CREATE TABLE users (ts DateTime, id UInt64, plan String) ENGINE = ReplacingMergeTree ORDER BY id
queries:
  - id: by-plan
    every: 1m
    dialect: clickhouse
    sql: SELECT plan, count() FROM users WHERE ts > now() - INTERVAL 1 DAY GROUP BY plan
expect:
  rules_not_offered: [materialized_views]
