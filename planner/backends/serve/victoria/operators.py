"""Names, order and vector matching."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from planner import operators as op
from planner.functions.definition import BinaryKind
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.selection import NAME_LABEL, ONE_GROUP, Matching
from planner.runtime.labels import number_in, value_of, without
from planner.runtime.values import Vector

KEEP_NAMES = frozenset({"avg_over_time", "min_over_time", "max_over_time", "predict_linear"})


_DROP_NAMES = frozenset({
    "absent", "absent_over_time", "changes", "count_over_time", "delta", "deriv", "idelta",
    "histogram_quantile", "increase", "irate", "rate", "resets", "sum_over_time", "time", "vector",
})  # fmt: skip


def pairs_alike(expr: Expr) -> bool:
    """Whether a binary operator ignores a series that has no value at the step, as Prometheus's
    do. Such a series is unequal to anything, and `or` fills it in under its own labels."""
    operator = expr.operator
    assert isinstance(operator, op.Binary)
    if operator.matching is None:
        return True
    if operator.definition.kind is not BinaryKind.UNION:
        return operator.name != "!=" and not operator.returns_bool
    if operator.matching == Matching():
        return not any(map(_may_be_named, expr.inputs))
    return all(map(has_no_labels, expr.inputs))


def is_plain(operator: op.Call, vectors: Sequence[Vector]) -> bool:
    """Whether these inputs are clear of all that it does in its own way."""
    labels = vectors[0].labels
    match operator:
        case op.Binary(matching=matching) if matching:
            # It takes a lone series with no labels for a scalar.
            lone = [vector.labels == ((),) for vector in vectors]
            is_set = operator.definition.kind in (BinaryKind.UNION, BinaryKind.INTERSECTION)
            return (
                matching != Matching()
                or is_set
                or lone[0] == lone[1]
                or not all(vector.labels for vector in vectors)
            )
        case op.Function("histogram_quantile" | "histogram_fraction" as name, (*lower, number, _)):
            bounds = [number_in(value_of(own, "le")) for own in labels]
            groups = [without(own, ("le",)) for own in labels]
            topped = {own for own, bound in zip(groups, bounds, strict=True) if bound == np.inf}
            inside = isinstance(number, float) and 0 < number < (
                1 if "quantile" in name else np.inf
            )
            # It mends buckets that fall in another way.
            rows = sorted(zip(groups, bounds, vectors[0].values[:, 0].tolist(), strict=True))
            rise = all(a[0] != b[0] or a[2] <= b[2] for a, b in pairwise(rows))
            inside = inside and lower in ([], [-np.inf])
            return inside and rise and all(bound >= 0 for bound in bounds) and topped == set(groups)
        case op.Function("sort" | "sort_desc") | op.Aggregate() | op.Binary():
            return True
        case _:  # Some of its functions keep the name, and it rounds halves away from zero.
            odd = operator.name == "round" and (
                len(operator.arguments) > 1 or (vectors[0].values < 0).any()
            )
            return not odd and not any(value_of(own, NAME_LABEL) for own in labels)


def keeps_order(root: Expr) -> bool:
    """Whether the series of a reply are not sorted by their labels."""
    return isinstance(root.operator, op.Call) and root.operator.definition.orders


def without_nan(vector: Vector) -> Vector:
    """To VictoriaMetrics, NaN is no value."""
    return vector.where(~np.isnan(vector.values))


def has_no_labels(expr: Expr) -> bool:
    match expr.operator:
        case op.Aggregate(_, grouping) if not expr.operator.picks_series:
            return grouping == ONE_GROUP
        case op.Function("vector"):
            return True
        case op.Binary():
            return all(e.type is ValueType.SCALAR or has_no_labels(e) for e in expr.inputs)
        case _:
            return False


def _may_be_named(root: Expr) -> bool:
    named: dict[Expr, bool] = {}
    for expr in walk(root):
        inherited = any(named[e] for e in expr.operator.label_sources(expr.inputs, NAME_LABEL))
        if isinstance(function := expr.operator, op.Function):
            inherited = function.name not in _DROP_NAMES and any(map(named.get, expr.inputs))
        named[expr] = inherited or expr.operator.may_set(NAME_LABEL)
    return named[root]
