why: One grouping's sketches are merged into another's. A literal is a query too.
snapshot: summary
include: _facts.yaml
defaults: {every: 1m, phase: 0s, accuracy: {max_error: 0.05, metric: relative}, dialect: duckdb}
queries:
  - id: by-city
    sql: SELECT city, count(DISTINCT client) AS n FROM visits WHERE ts > now() - INTERVAL 5 MINUTE GROUP BY city ORDER BY city
  - id: all
    sql: SELECT count(DISTINCT client) AS n FROM visits WHERE ts > now() - INTERVAL 5 MINUTE
  - {id: literal, promql: '-Inf', accuracy: exact}
