"""The PromQL front end."""

from planner.frontend.promql.lowering import lower

__all__ = ["lower"]
