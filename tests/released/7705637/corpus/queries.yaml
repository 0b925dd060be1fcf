why: What our queries cost, and what recording rules could save.

# Paths start at this file. New files in a listed folder are picked up by themselves.
# Until you list a file of facts from `planner stats`, the size of each metric is assumed.
include:
- ../rules
- ../dashboards

# The plan uses only what a stock Prometheus can do.
deployment: {engine: prometheus}

snapshot: summary
