groups:
  - name: api
    rules:
      - record: job:requests:rate5m
        expr: sum by (job) (rate(requests_total[5m]))
      - alert: Busy
        expr: job:requests:rate5m > 100
        for: 5m
        labels: {severity: page}
