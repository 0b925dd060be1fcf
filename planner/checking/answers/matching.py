"""Radii and doubt through binary operators."""

from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.arrays import number
from planner.checking.answers.bounded import Bounded, Cells, UndecidableError, on_rows
from planner.checking.answers.pointwise import pointwise
from planner.ir.selection import Many, Matching
from planner.runtime.kernels.binary import binary
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.labels import group_of
from planner.runtime.values import Scalar, Vector

_FILLED, _NO_PLACE = -1.0, -2.0


def bound_binary(operator: op.Binary, left: Bounded, right: Bounded) -> Bounded:
    filters = operator.is_filter
    if operator.definition.on_sets:
        return _set_operation(operator, left, right)
    if operator.matching:
        shape, a, b = _pairs(operator.matching, filters, left, right)
        result = pointwise(operator.definition, [a, b])
        return _filtered(shape, a, result) if filters else Bounded.of(shape, result)

    result = pointwise(operator.definition, [left.cells, right.cells])
    side = left if isinstance(left.places, Vector) else right
    if isinstance(side.places, Scalar):
        return Bounded.of(side.places, result)
    if filters:
        return _filtered(side.vector, side.cells, result)
    return without_name(Bounded.of(side.vector, result))


def without_name(bounded: Bounded) -> Bounded:
    return bounded.moved(drop_name(bounded.vector))


def _filtered(shape: Vector, kept: Cells, passes: Cells) -> Bounded:
    bounded = Bounded.of(shape, replace(kept, doubt=passes.doubt | passes.loose))
    return bounded.moved(bounded.vector.where((passes.center != 0) | passes.loose))


def _vectors(operator: op.Binary, left: Vector, right: Vector) -> Vector:
    result = binary(operator, left, right)
    assert isinstance(result, Vector)
    return result


def _set_operation(operator: op.Binary, left: Bounded, right: Bounded) -> Bounded:
    if operator.name == "or":
        return _either(left, _set_operation(replace(operator, name="unless"), right, left))
    most, least = right.vector, right.sure
    if operator.name == "unless":
        most, least = least, most
    possible = left.moved(_vectors(operator, left.vector, most))
    return possible.doubting_all_but(_vectors(operator, left.vector, least))


def _either(left: Bounded, right: Bounded) -> Bounded:
    """Both have a cell only where the left's is in doubt, and then it may hold either value."""
    labels, _ = number(left.vector.labels + right.vector.labels)
    (on_left, in_left), (on_right, in_right) = (on_rows(s.vector, labels) for s in (left, right))
    a, b = left.look_up(on_left), right.look_up(on_right)
    cells = Cells(
        np.where(in_left, a.center, b.center),
        np.where(in_left & in_right, np.inf, a.radius + b.radius),
        a.doubt | b.doubt,
    )
    return Bounded.of(Vector(left.vector.times, labels, cells.center, in_left | in_right), cells)


def _pairs(
    matching: Matching, filters: bool, left: Bounded, right: Bounded
) -> tuple[Vector, Cells, Cells]:
    """Every match, with the result's labels, and its left and right cells."""
    if matching.many is Many.RIGHT:
        shape, b, a = _pairs(replace(matching, many=Many.LEFT), filters, right, left)
        return shape, a, b
    fills = matching.fill_left is not None or matching.fill_right is not None
    if fills and (left.cells.doubt.any() or right.cells.doubt.any()):
        raise UndecidableError

    # An operator with the same rule for labels, that hands on the left side's places.
    neutral = _NO_PLACE if filters else 0.0
    marking = replace(
        matching,
        fill_left=None if matching.fill_left is None else _FILLED,
        fill_right=None if matching.fill_right is None else neutral,
    )
    many, one = Bounded.of(left.vector, left.cells), right.vector
    shape = _vectors(
        op.Binary("!=" if filters else "+", matching=marking),
        many.vector,
        replace(one, values=np.full(one.values.shape, neutral)),
    )
    places = np.where(shape.present, shape.values, _FILLED)

    # A stand-in has no row of its own, but the result's labels hold its key.
    rows = many.vector.labels + shape.labels + one.labels
    keys, key = number(group_of(labels, matching.key) for labels in rows)
    first, last, width = len(many.vector.labels), len(rows) - len(one.labels), len(shape.times)
    row = np.where(places < 0, np.arange(first, last)[:, None], places // max(width, 1))
    offered = np.full((len(keys), width), _FILLED)
    one_rows, steps = np.nonzero(one.present)
    offered[key[last + one_rows], steps] = one.values[one_rows, steps]
    partners = offered[key[row.astype(np.int64)], np.arange(width)]

    a, b = many.look_up(places), right.look_up(partners)
    if matching.fill_left is not None:
        a = replace(a, center=np.where(places < 0, matching.fill_left, a.center))
    if matching.fill_right is not None:
        b = replace(b, center=np.where(partners < 0, matching.fill_right, b.center))
    return shape, a, b
