groups:
  - name: requests
    rules:
      - record: job:latency:max
        expr: max by (job) (latency{zone="a"})
      - record: job:latency:max
        expr: max by (job) (latency{zone="b"})
      - record: job:queue:sum
        expr: sum by (job) (queue)
        labels: {job: all}
  - name: slow
    interval: 5m
    rules:
      - record: job:disk:sum
        expr: sum by (job) (disk)
