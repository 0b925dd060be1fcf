why: A rule is of no use if another writes its name, if it overwrites a label, or if it runs too seldom.
snapshot: summary
deployment: {engine: prometheus}
include: [_unusable.yml]
defaults: {every: 1h}
queries:
  - id: shared-name
    promql: max by (job) (latency{zone="a"})
  - id: overwritten
    promql: sum by (job) (queue)
  - id: slow
    promql: sum by (job) (disk)
expect:
  rules_not_offered: [existing_recordings]
  rules_unused: [new_recordings]
