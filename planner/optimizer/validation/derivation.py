"""Whether a computation really gives the result that it claims."""

from dataclasses import replace

from planner.ir import operators as op
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Computation
from planner.ir.spelling import describe
from planner.ir.statistics import accumulator_for, state_of, window_of
from planner.optimizer import identities
from planner.optimizer.prometheus.recordings import reading, recordable, recording
from planner.sketches import FAMILIES


def derivation_problem(computation: Computation) -> str | None:
    """What is wrong with the computation, taken by itself."""
    operator, result = computation.operator, computation.result
    if not _derives(computation):
        operands = ", ".join(operand.text for operand in computation.operands)
        return f"{describe(operator)} over ({operands}) does not give {result.text}"

    laid_out = isinstance(operator, op.Store | op.SummaryMerge | op.InnerMerge | op.ReadRecorded)
    if laid_out != (computation.layout is not None):
        return f"{describe(operator)} {'needs a' if laid_out else 'takes no'} window layout"

    state = (result.inputs[0] if isinstance(result.operator, op.InnerMerge) else result).operator
    summary = state.summary if isinstance(state, op.SummaryAgg | op.Panes) else None
    family = summary.family if isinstance(summary, op.Sketch) else None
    if family != (computation.size.family if computation.size else None):
        return f"{describe(operator)} has the wrong kind of sketch parameters"
    if family is not None and family not in FAMILIES:
        return f"there is no sketch family {family}"
    if family and computation.size and FAMILIES[family].has_heap != (computation.size.heap > 0):
        return f"{describe(operator)} has the wrong kind of sketch parameters"
    return None


def _derives(computation: Computation) -> bool:
    operator, result, operands = computation.operator, computation.result, computation.operands
    as_written = result.inputs == operands and _same(operator, result)
    match operator, operands:
        case op.FinalizeExactAccumulator(statistic, window), (state,):
            accumulator = accumulator_for(result.operator)
            return _is(computation, identities.fused(result)) or (
                accumulator is not None
                and _same(statistic, result)
                and window == window_of(result)
                and state == state_of(result, accumulator)
            )
        case op.SummaryEstimate(statistic), (Expr(op.SummaryAgg(op.Sketch(name))) as state,):
            if name not in FAMILIES or not FAMILIES[name].answers(result.operator):
                return False
            fused = identities.fused_heaps(result, name) if FAMILIES[name].has_heap else ()
            states = [FAMILIES[name].state(result), *(each.operands[0] for each, _ in fused)]
            return _same(statistic, result) and state in states
        case op.SummaryMerge(window), (panes,):
            return identities.panes_of(result) == (panes, window)
        case op.InnerMerge(_, layout), (Expr(op.Panes(instants=False)),):
            return as_written and layout == computation.layout
        case op.RaggedMerge(_, layout), _:
            return _is(computation, identities.ragged(result, layout))
        case op.ReadKept(), (Expr(op.KeptSteps(), (kept,)),):
            return result == kept
        case op.KeptSteps(), (kept,):
            return as_written and kept.settled and kept.type in (ValueType.VECTOR, ValueType.SCALAR)
        case op.Recorded(), _ if computation.layout and _same(operator, result):
            known = recording(result, computation.layout.step)
            return computation == known and recordable(*result.inputs)
        case op.ReadRecorded(), (Expr(op.Recorded()) as store,) if computation.layout:
            return computation == reading(result, store, computation.layout.step)
        case op.Panes(), (stream,):
            return as_written and stream.settled and stream.type is ValueType.STREAM
        case op.PanesFromStates(), (state,):
            return (
                isinstance(result.operator, op.Panes)
                and not result.operator.instants
                and result.settled
                and computation.layout is not None
                and state == identities.one_pane(result, computation.layout.step)
            )
        case op.KeyFilter(matchers), (source,):
            return identities.is_filter(result, source, matchers)
        case op.Union(), _:
            splits = identities.closed(result), identities.endless(result)
            return _is(computation, identities.united(result, operands), *splits)
        case _ if as_written:
            return isinstance(operator, op.QueryOperator | op.SummaryAgg)
        case _, (source,) if _is(
            computation,
            identities.regrouped(result, source),
            identities.smaller_top(result, source),
        ):
            return True
        case _:
            others = (identities.scaled, identities.quotient, identities.fused)
            return _is(computation, *(identity(result) for identity in others))


def _is(computation: Computation, *known: Computation | None) -> bool:
    return replace(computation, size=None, layout=None) in known


def _same(operator: op.Operator, result: Expr) -> bool:
    # Not ==, under which 0.0 is -0.0 and NaN is not NaN.
    return operator is result.operator or repr(operator) == repr(result.operator)
