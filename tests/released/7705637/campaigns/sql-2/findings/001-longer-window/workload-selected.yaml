sources:
  fuzz_events:
    type: table
    rows_per_second: 10000
    rows: 10000000000
    columns:
      ts:
        type: timestamp
      job:
        type: text
        distinct: 5
      zone:
        type: text
        distinct: 5
        nullable: true
      code:
        type: integer
        distinct: 5
        nullable: false
      client:
        type: text
        distinct: 100000
        nullable: false
      latency:
        type: double
        distinct: 1000000
        non_negative: true
        nullable: false
      bytes:
        type: bigint
        distinct: 10000
        non_negative: true
        nullable: false
deployment:
  raw_retained: true
  ingestion: true
  keep_results: true
queries:
- id: q1
  sql: SELECT job, sum(latency) AS a, max(ts) AS b FROM fuzz_events WHERE ts >= now() - INTERVAL '300 seconds' AND ts < now() AND latency > 1 GROUP BY job ORDER BY a DESC LIMIT 5
  dialect: duckdb
  every: 1m
  phase: 0s
- id: derived
  sql: SELECT job AS k0, max(ts) AS a FROM "fuzz_events" WHERE ts > now() - to_milliseconds(600001) AND ts <= now() - to_milliseconds(1) AND (latency > 1) AND (ts) IS NOT NULL GROUP BY job
  dialect: duckdb
  every: 1m
  phase: 0s
