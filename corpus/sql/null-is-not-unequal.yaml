why: The rows with no city are in neither part, so the parts do not add up to the whole.
snapshot: summary
include: _tables.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: oslo
    sql: |
      SELECT sum(bytes) FROM requests WHERE ts > now() - INTERVAL '1 minutes' AND city = 'Oslo'
  - id: others
    sql: |
      SELECT sum(bytes) FROM requests WHERE ts > now() - INTERVAL '1 minutes' AND city <> 'Oslo'
  - id: all
    sql: |
      SELECT sum(bytes) FROM requests WHERE ts > now() - INTERVAL '1 minutes'
expect:
  rules_unused: [union]
