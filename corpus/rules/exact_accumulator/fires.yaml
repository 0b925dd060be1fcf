why: Each kind of exact state answers its statistics with no raw data.
snapshot: summary
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: sum
    promql: sum_over_time(latency[5m])
  - id: count
    promql: count_over_time(latency[5m])
  - id: min
    promql: min_over_time(latency[5m])
  - id: max
    promql: max_over_time(latency[5m])
  - id: avg
    promql: avg_over_time(latency[5m])
  - id: stddev
    promql: stddev_over_time(latency[5m])
  - id: last
    promql: last_over_time(latency[5m])
  - id: changes
    promql: changes(latency[5m])
  - id: delta
    promql: delta(latency[5m])
  - id: deriv
    promql: deriv(latency[5m])
  - id: rate
    promql: rate(requests_total[5m])
  - id: increase
    promql: increase(requests_total[5m])
  - id: irate
    promql: irate(requests_total[5m])
  - id: resets
    promql: resets(requests_total[5m])
expect:
  rules_used: [exact_accumulator]
  sketches: []
  shared: [[rate, increase]]
