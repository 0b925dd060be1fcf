groups:
  - name: recording
    interval: 30s
    rules:
      - record: job:requests:rate5m
        expr: sum by (job) (rate(requests_total[5m]))
      - record: job:errors:rate5m
        expr: sum by (job) (rate(requests_total{code="500"}[5m]))
  - name: alerts
    rules:
      - alert: ManyErrors
        expr: job:errors:rate5m / job:requests:rate5m > 0.05
        labels: {severity: warning}
      - alert: ManyErrors
        expr: job:errors:rate5m / job:requests:rate5m > 0.2
        labels: {severity: page}
