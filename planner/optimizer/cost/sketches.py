"""How much a sketch holds, from what it has seen.

A state is a window's, or with a `width` that of so long a stretch of a chain of panes.
"""

from math import inf

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr
from planner.ir.plan import Size
from planner.ir.selection import EVERY_LABEL, Grouping
from planner.ir.shape import Shape
from planner.sketches import FAMILIES
from planner.sketches.family import Contents


def sketch_items(
    estimator: Estimator, state: Expr, size: Size, values: float, width: int | None
) -> float:
    """The items in one sketch of that many values. They all differ unless a fact says not."""
    assert isinstance(state.operator, op.SummaryAgg | op.Panes)
    seen, groups = _seen(estimator, state, width), 1.0
    if listed := listed_groups(estimator, state, width):
        assert state.operator.grouping is not None
        groups = max(1.0, listed / seen.grouped(state.operator.grouping).series)
    family = FAMILIES[size.family]
    different = _keys(state, seen) if family.has_heap else groups * _different_values(state, seen)
    return family.items(size.parameter, Contents(values, max(1.0, min(values, different)), groups))


def listed_groups(estimator: Estimator, state: Expr, width: int | None) -> float:
    """The groups that are named inside sketches, in all. Most families have none."""
    match state.operator:
        case op.SummaryAgg(op.Sketch(name, key), by) | op.Panes(op.Sketch(name, key), by) if (
            key and by and FAMILIES[name].most_groups
        ):
            # A rollup may keep several sketches, and then each lists its own groups.
            named = Grouping(key.labels + by.labels)
            return _seen(estimator, state, width).grouped(named).series
        case _:
            return 0.0


def _seen(estimator: Estimator, state: Expr, width: int | None) -> Shape:
    (values,) = state.inputs
    return estimator.shape(values) if width is None else estimator.window(values, width)


def _keys(state: Expr, seen: Shape) -> float:
    """Of one top-k sketch. All the values of a key go to the same counters."""
    assert isinstance(state.operator, op.SummaryAgg | op.Panes)
    assert isinstance(state.operator.summary, op.Sketch)
    key, by = state.operator.summary.key or EVERY_LABEL, state.operator.grouping or EVERY_LABEL
    return seen.grouped(key).series / seen.grouped(by).series


def _different_values(state: Expr, seen: Shape) -> float:
    (source,) = state.inputs
    if isinstance(source.operator, op.Range):
        (source,) = source.inputs
    if isinstance(scan := source.operator, op.Scan) and (rows := scan.selection.rows):
        return seen.labels.get(rows.value, inf)
    return inf
