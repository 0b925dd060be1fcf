why: A half-open window is a whole number of panes as it is.
include: ../../sql/_tables.yaml
deployment: {raw_retained: false}
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: total
    sql: |
      SELECT sum(bytes) FROM requests WHERE ts >= now() - INTERVAL 5 MINUTE AND ts < now()
expect:
  rules_used: [tumbling_panes]
  rules_not_offered: [closed_windows]
