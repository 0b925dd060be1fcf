"""Query languages, lowered to expressions."""

from planner.frontend.refusal import QueryError, Refusal

__all__ = ["QueryError", "Refusal"]
