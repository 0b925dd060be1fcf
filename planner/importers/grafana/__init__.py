"""Grafana dashboards, in the classic and v2 schemas."""

from planner.importers.grafana.queries import dashboard_batch
from planner.importers.grafana.schemas import recognises

__all__ = ["dashboard_batch", "recognises"]
