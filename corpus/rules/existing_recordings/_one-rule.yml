groups:
  - name: requests
    rules:
      - record: job:requests:rate5m
        expr: sum by (job) (rate(requests_total[5m]))
