why: What is kept for a dashboard is priced for every value of its variable, and for the whole day.
sources:
  requests_total:
    type: counter
    series: 2000
    sample_interval: 5s
    labels: {job: 4, instance: 100, code: 5}
include: [_dashboard.json]
expect:
  rules_used: [kept_steps]
  cost_at_most: 0.5
