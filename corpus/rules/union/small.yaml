why: The sum over two jobs is that of their sums.
deployment: {ingestion: false, keep_results: false}
defaults: {every: 1m, phase: 0s}
queries:
  - id: a
    promql: sum(memory_bytes{job="a"})
  - id: b
    promql: sum(memory_bytes{job="b"})
  - id: both
    promql: sum(memory_bytes{job=~"a|b"})
expect:
  rules_used: [union]
