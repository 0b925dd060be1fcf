"""What a package imports to add a rule or a sketch family. docs/extending.md has one of each.

The operators are in `planner.operators`.
"""

from planner.functions.frequency import Frequency
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Computation, Size
from planner.ir.target import ErrorKind
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.sketches.family import LISTED_ERRORS, Contents, Family, listed_sizes
from planner.sketches.frequencies import FrequencySketch, GroupedSketch
from planner.sketches.quantiles import QuantileSketch
from planner.sketches.top_k import TopKSketch

__all__ = [
    "LISTED_ERRORS",
    "BoundHit",
    "Computation",
    "Contents",
    "ErrorKind",
    "Expr",
    "Family",
    "Frequency",
    "FrequencySketch",
    "GroupedSketch",
    "Memo",
    "QuantileSketch",
    "Rule",
    "Size",
    "TopKSketch",
    "ValueType",
    "listed_sizes",
]
