why: Operators with no state of their own still plan, exactly.
snapshot: summary
sources:
  memory_bytes:
    type: gauge
    series: 5000
    sample_interval: 15s
    labels: {job: 10, instance: 500}
    non_negative: true
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
defaults: {every: 1m, phase: 0s}
queries:
  - id: top
    promql: topk by (job) (3, memory_bytes)
  - id: share
    promql: memory_bytes / on (job) group_left () sum by (job) (memory_bytes)
  - id: relabelled
    promql: label_replace(memory_bytes, "host", "$1", "instance", "(.*)")
  - id: missing
    promql: absent(memory_bytes{job="gone"})
  - id: age
    promql: time() - timestamp(memory_bytes)
  - id: spread
    promql: quantile by (job) (0.9, memory_bytes)
  - id: forecast
    promql: predict_linear(memory_bytes[10m], 3600) > bool 0
  - id: quiet
    promql: count by (job) (memory_bytes) unless sum by (job) (rate(requests_total[5m])) > 1e9
  - id: constant
    promql: 2 * 21
expect:
  sketches: []
