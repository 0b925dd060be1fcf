why: PostgreSQL's SQL.
snapshot: summary
include: _facts.yaml
defaults: {dialect: postgres, every: 1m, phase: 0s}
queries:
  - id: percentiles
    sql: |
      SELECT city, percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) AS p50, count(*) / 2 AS half
      FROM visits WHERE ts > now() - INTERVAL '5 minutes' AND city ILIKE '%o%' GROUP BY city ORDER BY city DESC
  - id: minutes
    sql: |
      SELECT date_trunc('minute', ts) AS t, max(bytes)::text AS most, sum(CASE WHEN status >= 500 THEN 1 ELSE 0 END) AS errors
      FROM visits WHERE ts >= now() - INTERVAL '3 minutes' AND ts < now() GROUP BY 1 ORDER BY 1
