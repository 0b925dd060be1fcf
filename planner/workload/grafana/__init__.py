"""Grafana dashboards, in the classic and v2 schemas."""

from planner.workload.grafana.queries import dashboard_batch
from planner.workload.grafana.schemas import recognises

__all__ = ["dashboard_batch", "recognises"]
