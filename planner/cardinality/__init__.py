"""How many series and samples an expression gives."""

from planner.cardinality.estimator import Estimator
from planner.ir.shape import Shape

__all__ = ["Estimator", "Shape"]
