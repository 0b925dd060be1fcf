sources:
  requests:
    rows_per_second: 50000
    columns: {city: {distinct: 4}, status: {distinct: 4}, region: {distinct: 3}, code: {distinct: 3}, user_id: {distinct: 50000000000}}
  shop.order lines: {rows_per_second: 50000}
  readings: {rows_per_second: 50000}
  beacons: {rows_per_second: 50000}
  visits: {rows_per_second: 50000}
  jobs: {rows_per_second: 50000}
  logs: {rows_per_second: 50000}
