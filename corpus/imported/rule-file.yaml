why: Rule groups are contexts, and a recorded metric takes its facts from the rule that writes it.
snapshot: summary
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
include: [_rules.yml]
expect:
  rules_used: [tumbling_panes]
  shared:
    - - '_rules.yml#alerts/ManyErrors{severity="warning"}'
      - '_rules.yml#alerts/ManyErrors{severity="page"}'
