"""How many series and samples an expression gives."""

from planner.cardinality.estimator import Estimator
from planner.cardinality.shape import Shape

__all__ = ["Estimator", "Shape"]
