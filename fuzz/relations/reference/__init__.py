"""A slow and plain PromQL 3, on the parser's own tree. It shares no code with the planner.

It is the oracle where there is no Prometheus, and for what Debian's version lacks.
"""

from fuzz.relations.reference.interpreter import Reference
from fuzz.relations.reference.vectors import FailedError, UnknownError

__all__ = ["FailedError", "Reference", "UnknownError"]
