"""Fuzz campaigns against the planner."""

__all__: list[str] = []
