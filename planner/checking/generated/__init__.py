"""Seeded data that follows a workload's source facts, scaled down, and shaped to expose faults."""

from planner.checking.generated.data import Generated, generate
from planner.checking.generated.period import default_period

__all__ = ["Generated", "default_period", "generate"]
