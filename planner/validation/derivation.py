"""Whether a computation really gives the result that it claims."""

from planner.ir import operators as op
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Computation
from planner.ir.spelling import describe
from planner.ir.statistics import accumulator_for, state_of, window_of
from planner.summaries import FAMILIES


def derivation_problem(computation: Computation) -> str | None:
    """What is wrong with the computation, taken by itself."""
    operator, result = computation.operator, computation.result
    if not _derives(computation):
        operands = ", ".join(operand.text for operand in computation.operands)
        return f"{describe(operator)} over ({operands}) does not give {result.text}"

    laid_out = isinstance(operator, op.Store | op.SummaryMerge)
    if laid_out != (computation.layout is not None):
        return f"{describe(operator)} {'needs a' if laid_out else 'takes no'} window layout"

    state = result.operator
    summary = state.summary if isinstance(state, op.SummaryAgg | op.Panes) else None
    family = summary.family if isinstance(summary, op.Sketch) else None
    if family != (computation.size.family if computation.size else None):
        return f"{describe(operator)} has the wrong kind of sketch parameters"
    if family is not None and family not in FAMILIES:
        return f"there is no sketch family {family}"
    return None


def _derives(computation: Computation) -> bool:
    operator, result, operands = computation.operator, computation.result, computation.operands
    match operator, operands:
        case op.FinalizeExactAccumulator(statistic, window), (state,):
            accumulator = accumulator_for(result.operator)
            return (
                accumulator is not None
                and _same(statistic, result)
                and window == window_of(result)
                and state == state_of(result, accumulator)
            )
        case op.SummaryEstimate(statistic), (
            Expr(op.SummaryAgg(op.Sketch(name) as sketch)) as state,
        ):
            return (
                name in FAMILIES
                and FAMILIES[name].answers(statistic)
                and _same(statistic, result)
                and state == state_of(result, sketch)
            )
        case op.SummaryMerge(window), (Expr(op.Panes(summary), stream),):
            return result == Expr(op.SummaryAgg(summary), (Expr(op.Range(window), stream),))
        case op.ReadKept(), (Expr(op.KeptSteps(), (kept,)),):
            return result == kept
        case op.KeptSteps(), (kept,):
            keepable = kept.settled and kept.type in (ValueType.VECTOR, ValueType.SCALAR)
            return keepable and result.inputs == operands and _same(operator, result)
        case op.Panes(), (stream,):
            keepable = stream.settled and stream.type is ValueType.STREAM
            return keepable and result.inputs == operands and _same(operator, result)
        case _:
            written = isinstance(operator, op.QueryOperator | op.SummaryAgg)
            return written and result.inputs == operands and _same(operator, result)


def _same(operator: op.Operator, result: Expr) -> bool:
    # Not ==, under which 0.0 is -0.0 and NaN is not NaN.
    return operator is result.operator or repr(operator) == repr(result.operator)
