"""Binary operators and vector matching."""

from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats, Ints
from planner.errors import InvariantError
from planner.functions.kernels import Pointwise, Whole
from planner.ir.selection import Many, Matching
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.relabel import drop_name, occupancy, relabel, split, stack, union
from planner.runtime.labels import (
    Labels,
    format_labels,
    group_of,
    unnamed,
    updated,
    value_of,
    without,
)
from planner.runtime.series_index import mapped, numbered, united
from planner.runtime.values import Scalar, Value, Vector

_AMBIGUOUS = "multiple matches for labels: grouping labels must ensure unique matches"


def binary(operator: op.Binary, left: Value, right: Value) -> Scalar | Vector:
    match left, right:
        case Scalar(times, a), Scalar(_, b):
            return Scalar(times, _compute(operator, a, b))
        case Vector(), Scalar():
            return _with_scalar(operator, left, _compute(operator, left.values, right.values))
        case Scalar(), Vector():
            return _with_scalar(operator, right, _compute(operator, left.values, right.values))
        case Vector(), Vector() if operator.matching:
            if isinstance(kernel := operator.definition.kernel, Whole):
                whole: Vector = kernel.compute(left, right, matching=operator.matching)
                return whole
            return _match(operator, operator.matching, left, right)
        case _:
            raise InvariantError("runtime", f"{operator.name} cannot take these operands")


def _compute(operator: op.Binary, left: Floats, right: Floats) -> Floats:
    kernel = operator.definition.kernel
    assert isinstance(kernel, Pointwise)
    return np.asarray(kernel.compute(left, right), dtype=np.float64)


def _with_scalar(operator: op.Binary, vector: Vector, values: Floats) -> Vector:
    if operator.is_filter:
        return vector.where(values != 0)
    return drop_name(replace(vector, values=values))


def _keys(matching: Matching, a: Vector, b: Vector) -> tuple[tuple[Labels, ...], Ints, Ints]:
    """The keys of both sides, and the key of each row of each."""
    (own_a, in_a), (own_b, in_b) = (
        numbered(mapped(side.labels, group_of, matching.key)) for side in (a, b)
    )
    keys, (from_a, from_b) = united([own_a, own_b])
    return keys, from_a[in_a], from_b[in_b]


def either(left: Vector, right: Vector, matching: Matching) -> Vector:
    return union([left, intersect(right, left, matching, matched=False)])


def intersect(left: Vector, right: Vector, matching: Matching, matched: bool) -> Vector:
    keys, left_key, right_key = _keys(matching, left, right)
    return left.where((occupancy(right.present, right_key, len(keys))[left_key] > 0) == matched)


def _match(operator: op.Binary, matching: Matching, left: Vector, right: Vector) -> Vector:
    if matching == Matching(matching.key) and _line_up(matching, left, right):
        return _row_by_row(operator, matching, left, right)
    swapped = matching.many is Many.RIGHT
    many, one = (right, left) if swapped else (left, right)
    # Under group_right, Prometheus swaps the sides and leaves the fill values where they are.
    many_fill, one_fill = matching.fill_left, matching.fill_right
    keys, many_key, one_key = _keys(matching, many, one)
    on_many = occupancy(many.present, many_key, len(keys))
    on_one = occupancy(one.present, one_key, len(keys))

    # Prometheus does not look for duplicates at a step where nothing could match.
    examined = on_many.any(axis=0) | (many_fill is not None or one_fill is not None)
    _refuse(
        (on_one > 1) & examined,
        keys,
        f"many-to-many matching not allowed: the {'left' if swapped else 'right'} side has "
        "duplicate series for the match group",
    )
    if matching.many is None:
        _refuse(
            (on_many > 1) & ((on_one > 0) | (one_fill is not None)),
            keys,
            "many-to-one matching must be explicit (group_left/group_right): "
            "multiple matches for the match group",
        )
    many, many_key = _filled(many, many_key, keys, (on_many == 0) & (on_one > 0), many_fill)
    one, one_key = _filled(one, one_key, keys, (on_one == 0) & (on_many > 0), one_fill)

    # What each key has on the "one" side at each step: a value, and labels to hand over.
    extras, extra = numbered(mapped(one.labels, _handed_over, matching.include))
    rows, steps = np.nonzero(one.present)
    offered, offered_extra = np.full(on_one.shape, np.nan), np.full(on_one.shape, -1)
    offered[one_key[rows], steps] = one.values[rows, steps]
    offered_extra[one_key[rows], steps] = extra[rows]
    partner, variants = offered[many_key], offered_extra[many_key]

    a, b = (partner, many.values) if swapped else (many.values, partner)
    values = _compute(operator, a, b)
    labels = mapped(many.labels, _result_labels, operator.is_filter, matching)
    matched = Vector(many.times, labels, values, many.present & (variants >= 0))

    def labelled(vector: Vector) -> Vector:
        if matching.include:
            vector = split(vector, variants, lambda own, index: updated(own, dict(extras[index])))
        vector = vector.where(vector.present)
        return relabel(vector, vector.labels, _AMBIGUOUS)

    # A match is ambiguous even where the comparison would drop it.
    result = labelled(matched)
    if operator.is_filter:
        return labelled(replace(matched, values=a, present=matched.present & (values != 0)))
    return result


def _line_up(matching: Matching, left: Vector, right: Vector) -> bool:
    """Whether each row matches the same row of the other side, and no other."""
    ours, theirs = (mapped(side.labels, group_of, matching.key) for side in (left, right))
    return ours == theirs and len(numbered(ours)[0]) == len(ours)


def _row_by_row(operator: op.Binary, matching: Matching, left: Vector, right: Vector) -> Vector:
    values, filters = _compute(operator, left.values, right.values), operator.is_filter
    labels = mapped(left.labels, _result_labels, filters, matching)
    paired = Vector(left.times, labels, left.values if filters else values, left.present)
    kept = paired.where(right.present & (values != 0) if filters else right.present)
    return relabel(kept, kept.labels, _AMBIGUOUS)


def _refuse(ambiguous: Bools, keys: tuple[Labels, ...], problem: str) -> None:
    if ambiguous.any():
        raise EvaluationError(f"{problem} {format_labels(keys[np.argwhere(ambiguous)[0, 0]])}")


def _filled(
    side: Vector, key: Ints, keys: tuple[Labels, ...], missing: Bools, fill: float | None
) -> tuple[Vector, Ints]:
    """The side with a stand-in series for each key, present where the key is missing."""
    if fill is None:
        return side, key
    stand_ins = Vector(side.times, keys, np.full(missing.shape, fill), missing)
    return stack([side, stand_ins]), np.concatenate([key, np.arange(len(keys))])


def _handed_over(labels: Labels, names: tuple[str, ...]) -> Labels:
    """An empty value takes the label away from the other side."""
    return tuple([(name, value_of(labels, name)) for name in names])


def _result_labels(labels: Labels, filters: bool, matching: Matching) -> Labels:
    if not filters:
        labels = unnamed(labels)
    if matching.many:
        return labels
    key = matching.key
    return without(labels, key.labels) if key.without else group_of(labels, key)
