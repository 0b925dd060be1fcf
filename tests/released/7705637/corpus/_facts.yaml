sources:
  requests_total: {type: counter, series: 2000, sample_interval: 5s, labels: {job: 4, code: 5}}
  latency: {type: gauge, series: 200, sample_interval: 1s, labels: {job: 4}, non_negative: true}
  visits:
    type: table
    time_column: ts
    rows_per_second: 20000
    columns:
      ts: timestamp
      city: {type: text, distinct: 20}
      status: {type: integer, distinct: 6, nullable: false}
      client: {type: text, distinct: 500000, nullable: false}
      ms: {type: double, non_negative: true}
      bytes: {type: bigint, non_negative: true, nullable: false}
      price: decimal(9, 2)
      ok: boolean
  cities:
    type: table
    rows: 20
    columns: {city: {type: text, distinct: 20}, country: {type: text, distinct: 4}}
