"""The front end for PromQL, and for MetricsQL as an extension of it."""

from planner.frontend.promql.lowering import lower
from planner.frontend.promql.metricsql import is_promql
from planner.frontend.promql.prescan import evaluation_durations

__all__ = ["evaluation_durations", "is_promql", "lower"]
