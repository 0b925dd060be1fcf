"""Error contracts. Error passes through an operator only where this file says so."""

from dataclasses import dataclass

from planner import operators as op
from planner.analysis.statistics import accumulator_for
from planner.cardinality import Estimator
from planner.ir.expr import ValueType
from planner.ir.plan import Computation
from planner.ir.target import ErrorKind
from planner.operators import Accumulator

_NONE = frozenset[ErrorKind]()
_RELATIVE = frozenset({ErrorKind.RELATIVE})
_ANY = frozenset(ErrorKind)
_SAME_SERIES = _ANY - {ErrorKind.FREQUENCY}
"""For where it matters which series are there. A top-k sketch may report the wrong ones."""

_KEEP_VALUES = frozenset(
    {"label_join", "label_replace", "scalar", "sort_by_label", "sort_by_label_desc", "vector"}
)


@dataclass(frozen=True, slots=True)
class Contract:
    carries: tuple[frozenset[ErrorKind], ...]
    """For each input, the metrics whose error survives. Any other input must be exact."""
    adds: bool = False
    """Whether the inputs' errors add. Otherwise the larger one holds."""
    divisor: int | None = None
    """The input whose error is turned upside down."""
    exclusive: bool = False
    """Whether each output value comes from one input alone."""
    fan_in: float = 1.0
    """How many values of an input can spoil one output value."""


def contract(computation: Computation, estimator: Estimator) -> Contract:
    count = len(computation.operands)
    match operator := computation.operator:
        case op.Steps() | op.Range() | op.KeptSteps() | op.ReadKept() | op.KeyFilter():
            return Contract((_ANY,))
        case op.Union(None) if computation.result.type is ValueType.VECTOR:
            return Contract((_ANY,) * count, exclusive=True)
        case op.Union() | op.Regroup() | op.RaggedMerge():
            result = computation.result.operator
            folded = (
                result.summary if isinstance(result, op.SummaryAgg) else accumulator_for(result)
            )
            return _fold(folded, computation, estimator)
        case op.ResidualQuery(verbatim=verbatim):
            return Contract(tuple(_ANY if each else _NONE for each in verbatim), exclusive=True)
        case op.FinalizeExactAccumulator():
            return Contract((_ANY,))  # The accumulator has already had its say.
        case op.Function(name) if name in _KEEP_VALUES:
            return Contract((_ANY,) * count)
        case op.Binary("and" | "unless"):
            return Contract((_ANY, _NONE))
        case op.Binary("or"):
            return Contract((_SAME_SERIES, _ANY))
        case op.Function("abs" | op.NEGATE):
            return Contract((_RELATIVE,))
        case op.Binary("*"):
            return Contract((_RELATIVE,) * count, adds=True)
        case op.Binary("/", (_, right)):
            divisor = count - 1 if right is None else None
            return Contract((_RELATIVE,) * count, adds=True, divisor=divisor)
        case op.Binary("+") if estimator.shape(computation.result).non_negative:
            return Contract((_RELATIVE,) * count)
        case op.SummaryAgg(summary) | op.Panes(summary):
            return _fold(summary, computation, estimator)
        case op.SummaryMerge() | op.InnerMerge() | op.PanesFromStates():
            state = computation.operands[0].operator
            assert isinstance(state, op.Panes | op.SummaryAgg)
            return _fold(state.summary, computation, estimator)
        case _:
            return _fold(accumulator_for(operator), computation, estimator)


def _fold(summary: op.Summary | None, computation: Computation, estimator: Estimator) -> Contract:
    """A statistic has the same contract whether or not it goes through its accumulator."""
    count = len(computation.operands)
    if summary is Accumulator.LAST:
        return Contract((_SAME_SERIES,) * count, exclusive=True)
    if summary in (Accumulator.MIN, Accumulator.MAX) or (
        summary in (Accumulator.SUM, Accumulator.AVG)
        and all(estimator.shape(each).non_negative for each in computation.operands)
    ):
        if computation.result.type is ValueType.STORE:
            return Contract((_RELATIVE,))  # The merge counts the whole window's values.
        return Contract((_RELATIVE,) * count, fan_in=estimator.values_folded(computation.result))
    return Contract((_NONE,) * count)
