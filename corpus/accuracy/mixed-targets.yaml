why: A rank target and a relative target on one expression each get their own sketch.
sources:
  latency:
    type: gauge
    series: 200
    sample_interval: 1s
    labels: {job: 4, instance: 50}
    non_negative: true
deployment: {raw_retained: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: by-rank
    promql: quantile_over_time(0.9, latency[5m]) and latency
    accuracy: {max_error: 0.02, metric: rank}
  - id: by-value
    promql: quantile_over_time(0.9, latency[5m]) and latency
    accuracy: {max_error: 0.02, metric: relative}
expect:
  sketches: [Kll(k=132), DDSketch(alpha=0.02)]
