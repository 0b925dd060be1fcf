"""Every candidate is charged for the values that it must touch, and for little more.

The count here is coarse, and takes only series counts from the planner. Every comparison of two
costs is blind to a term that is wrong in both.
"""

from collections.abc import Iterator
from dataclasses import fields
from math import inf

from fuzz.relations.comparison import refuted
from fuzz.relations.editing import repriced
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.deployment import UnitCosts
from planner.ir.expr import Expr, ValueType
from planner.ir.schedule import Context, Maintenance
from planner.ir.time import HOUR, SECOND
from planner.optimizer.physical.space import PhysicalCandidate, Space
from planner.optimizer.selection.prices import price
from planner.runtime.timeline import is_once

_ALL_ONE = UnitCosts(**{field.name: 1.0 for field in fields(UnitCosts)})
_LEAST, _MOST = 0.4, 200
"""What one value may cost at those prices, in work or in bytes. A sort or a wide state takes many.
A sketch may take any number."""


def _check(trial: Trial) -> Outcome | None:
    for candidate, what, charged, least, most in _charges(repriced(trial.space, _ALL_ONE)):
        node = candidate.computation
        if not _LEAST * least <= charged <= (inf if node.size else _MOST * most):
            detail = (
                f"With every price at 1, {node.operator.describe()} for {node.result.text} "
                f"({candidate.placement.context}) is charged {charged:.4g} for {least:.4g} values."
            )
            return refuted(trial, f"the {what} of a node is out of proportion", detail)
    return HOLDS if trial.space.producers else None


def _charges(space: Space) -> Iterator[tuple[PhysicalCandidate, str, float, float, float]]:
    """What each is charged, and the fewest and the most values that it could be charged for."""
    prices, estimator = price(space), Estimator.of(space.memo.workload.facts)
    for number, charged in prices.node.items():
        each = space.candidates[number]
        result, steps = each.computation.result, each.placement.demand.steps
        if result.reads_data and not isinstance(result.operator, op.Range | op.Steps):
            runs, shape = _runs(each.placement.context), estimator.shape(result)
            touched = _touched(each, estimator)
            steps = 1 if result.type is ValueType.STREAM else steps
            sizes = (_series(e, estimator) for e in (result, *each.computation.operands))
            most = runs * shape.bindings * (touched + steps * sum(sizes))
            yield each, "work", charged, runs * touched / (steps if _pinned(each) else 1), most
    reads = ((reader, *kept) for reader, of in prices.retention.items() for kept in of.items())
    for reader, store, charged in reads:
        each, kept = space.candidates[reader], space.candidates[store].computation
        assert kept.layout
        far, width = (
            each.computation.operator.input_demand(each.placement.demand).far,
            kept.layout.step,
        )
        values = far // width * _in_entry(kept.result, width, estimator)
        entries = 2 + (far + each.placement.context.lag) / width
        most = entries * _series(kept.result, estimator, far + 2 * width)
        bindings = estimator.shape(kept.result).bindings
        yield space.candidates[store], "memory", charged, 8 * values, most * bindings


def _runs(context: Context) -> float:
    if isinstance(context, Maintenance):
        return SECOND / context.grid.step
    interval = HOUR if is_once(context) else context.every or SECOND / context.rate
    return context.activity * SECOND / interval


def _touched(each: PhysicalCandidate, estimator: Estimator) -> float:
    """How many values one run must look at."""
    node, demand = each.computation, each.placement.demand
    match node.operator:
        case op.Scan():
            return _samples(node.result, demand.span, estimator)
        case op.KeyFilter() if node.result.type is ValueType.STREAM:
            return estimator.window(node.operands[0], demand.span).series
        case op.Panes(instants=instants):
            return _samples(node.operands[0], 1 if instants else demand.grid.step, estimator)
        case op.SummaryMerge(window) | op.InnerMerge(window):
            assert node.layout
            width = node.layout.step
            panes = max(1, window.length // width)
            return demand.steps * panes * _in_entry(node.operands[0], width, estimator)
        case op.KeyFilter() | op.Latest():
            return demand.steps * estimator.shape(node.result).series
        case _:
            # A ragged merge takes half of each end, on average.
            return demand.steps * max(_values(operand, estimator) for operand in node.operands)


def _pinned(each: PhysicalCandidate) -> bool:
    """Such a window may be read once, or at every step."""
    operators = (operand.operator for operand in each.computation.operands)
    return any(isinstance(e, op.Range) and e.window.at is not None for e in operators)


def _values(expr: Expr, estimator: Estimator) -> float:
    if isinstance(expr.operator, op.Range):
        return _samples(expr.inputs[0], expr.operator.window.length, estimator)
    return estimator.shape(expr).series


def _samples(stream: Expr, length: int, estimator: Estimator) -> float:
    shape = estimator.window(stream, length)
    return shape.series * shape.samples(length)


def _in_entry(store: Expr, width: int, estimator: Estimator) -> float:
    if isinstance(store.operator, op.Panes):
        return estimator.states(store, 1 if store.operator.instants else width).series
    return estimator.shape(store).series


def _series(expr: Expr, estimator: Estimator, length: int = 1) -> float:
    """A window on a table has more groups the longer it is."""
    if isinstance(expr.operator, op.Panes):
        return estimator.window(expr.inputs[0], length).series
    return estimator.shape(expr).series


WORK_COUNTED = Relation(
    "work-counted",
    "Each candidate's work and memory are in proportion to the values that it touches and keeps.",
    _check,
    searches=False,
)
