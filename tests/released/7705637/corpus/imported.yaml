why: Each key of a workload file that the other cases lack.
snapshot: summary
source_defaults: {series: 500}
sources:
  requests_total: {series: unknown, selectors: {'{job="a"}': 120}}
deployment: {engine: prometheus, rewrite_alerts: false, evaluation_interval: 1m, lookback: 5m, ingestion: true, keep_results: true, unit_costs: {read_sample: 0.0001}}
dashboards: {viewers: 2, open_share: 0.5, collapsed_share: 0.1, max_data_points: 500}
include:
  - ../rules/*.yml
  - {path: ../dashboards, exclude: [old-*], variables: {job: a}, defaults: {datasource: eu}}
queries:
  - {id: ad-hoc, promql: 'sum(latency)', rate: 0.2, datasource: us}
expect: {rules_used: [new_recordings]}
