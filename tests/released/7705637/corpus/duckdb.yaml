why: DuckDB's SQL.
snapshot: summary
include: _facts.yaml
defaults: {dialect: duckdb, every: 1m, phase: 0s}
queries:
  - id: closed
    sql: |
      SELECT city, sum(bytes) AS total, count(ms) AS n, avg(ms) FILTER (WHERE ok) AS mean, sum(price) AS paid
      FROM visits WHERE ts BETWEEN now() - INTERVAL 5 MINUTE AND now() AND status IN (200, 500)
      GROUP BY city HAVING count(*) > 1 ORDER BY city NULLS LAST
  - id: buckets
    sql: |
      SELECT time_bucket(INTERVAL 2 MINUTE, ts) AS t, quantile_disc(ms, 0.5) AS p50, var_samp(ms) AS spread
      FROM visits WHERE ts > now() - INTERVAL 6 MINUTE GROUP BY t ORDER BY t
  - id: joined
    sql: |
      SELECT country, count(*) AS n, rank() OVER (ORDER BY country) AS place
      FROM visits JOIN cities USING (city) WHERE ts > now() - INTERVAL 5 MINUTE GROUP BY country ORDER BY country
  - id: rows
    sql: |
      SELECT ts, upper(city) AS city, ok FROM visits WHERE ts > now() - INTERVAL 30 SECOND ORDER BY ts
