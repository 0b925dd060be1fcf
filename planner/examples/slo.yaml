why: A service's burn-rate alerts, its dashboard and two latency quantiles, planned together.
sources:
  http_requests_total:
    type: counter
    series: 4000
    sample_interval: 15s
    labels: {job: 5, instance: 100, code: 8}
  request_seconds:
    type: gauge
    series: 500
    sample_interval: 1s
    labels: {job: 5, instance: 100}
    non_negative: true
defaults: {every: 1m, phase: 0s}
queries:
  - id: fast-burn
    promql: |
      sum by (job) (rate(http_requests_total{code=~"500|503"}[1h])) / sum by (job) (rate(http_requests_total[1h])) > 14.4 * 0.001
      and
      sum by (job) (rate(http_requests_total{code=~"500|503"}[5m])) / sum by (job) (rate(http_requests_total[5m])) > 14.4 * 0.001
  - id: traffic-panel
    promql: sum by (job) (rate(http_requests_total[5m]))
    range: {span: 6h, step: 1m}
  - id: p50
    promql: quantile_over_time(0.5, request_seconds[1h])
    accuracy: {max_error: 0.02}
  - id: p99
    promql: quantile_over_time(0.99, request_seconds[1h])
    accuracy: {max_error: 0.02}
