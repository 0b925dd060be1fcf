"""Aggregation across series."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from planner import operators as op
from planner.analysis.statistics import accumulator_for
from planner.arrays import Floats, Ints, number, spread
from planner.errors import InvariantError
from planner.ir.selection import Grouping
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.kernels.finalize import finalize
from planner.runtime.kernels.quantiles import quantile
from planner.runtime.kernels.relabel import check_label_name, stack
from planner.runtime.kernels.summarize import by_key
from planner.runtime.labels import Labels, format_value, group_of, updated
from planner.runtime.segments import groups, keyed, per_cell
from planner.runtime.series_index import SeriesIndex, mapped, numbered, remembered
from planner.runtime.values import Scalar, Text, Value, Vector


def aggregate(
    operator: op.Aggregate, parameter: Value | None, vector: Vector, frame: Frame
) -> Vector:
    name, grouping = operator.name, operator.grouping
    match name, parameter:
        case _, None:
            keys = mapped(vector.labels, group_of, grouping)
            return _accumulate(operator, vector, keys, frame)
        case "quantile", Scalar(_, phi):
            segments = groups(vector, grouping)
            values = quantile(per_cell(phi, segments.present), segments)
            return Vector.scatter(vector.times, segments.labels, segments.present, values)
        case "topk" | "bottomk" | "limitk", Scalar(_, k):
            return _first(name, k, vector, grouping)
        case "limit_ratio", Scalar(_, ratio):
            return _share(ratio, vector)
        case "count_values", Text(label):
            return _count_values(label, vector, grouping)
        case _:
            raise InvariantError("runtime", f"{name} is not an aggregation of these arguments")


def combine(name: str, parts: Sequence[Vector], frame: Frame) -> Vector:
    """The parts together, with the values of equal label sets aggregated."""
    stacked = stack(parts)
    return _accumulate(op.Aggregate(name), stacked, stacked.labels, frame)


def _accumulate(
    operator: op.Aggregate, vector: Vector, keys: Sequence[Labels], frame: Frame
) -> Vector:
    accumulator = op.Accumulator.COUNT if operator.name == "group" else accumulator_for(operator)
    if accumulator is None:
        raise InvariantError("runtime", f"{operator.name} has no accumulator")
    return finalize(operator, by_key(accumulator, vector, keys, frame), None)


def _first(name: str, k: Floats, vector: Vector, grouping: Grouping) -> Vector:
    """Ties go by labels, so that the answer does not depend on how a plan orders its rows."""
    if np.isnan(k).any():
        raise EvaluationError("Parameter value is NaN")
    if (k >= 2.0**63).any():
        raise EvaluationError(f"Scalar value {format_value(k.max())} overflows int64")
    labels, by_labels = _sorted(vector.labels)
    vector = Vector(vector.times, labels, vector.values[by_labels], vector.present[by_labels])
    keys = mapped(vector.labels, group_of, grouping)
    segments, rows, steps = keyed(vector, keys)
    start = np.empty(len(rows), dtype=np.int64)
    start[spread(segments.lo, segments.hi)] = np.repeat(segments.lo, segments.hi - segments.lo)
    if name != "limitk":
        # NumPy sorts NaN last, where both topk and bottomk want it.
        rows = rows[np.lexsort((-segments.values if name == "topk" else segments.values, start))]
    rank = np.full(vector.present.shape, len(keys))
    rank[rows, steps] = np.arange(len(rows)) - start
    order = np.lexsort((*rank.T[-1:], numbered(keys)[1]))
    chosen = vector.present & (rank < np.trunc(k))
    order = order[chosen[order].any(axis=1)]
    return vector.take(order).where(chosen[order])


@remembered
def _sorted(labels: Sequence[Labels]) -> tuple[SeriesIndex, Ints]:
    order = sorted(range(len(labels)), key=labels.__getitem__)
    return SeriesIndex([labels[row] for row in order]), np.array(order, dtype=np.int64)


def _share(ratio: Floats, vector: Vector) -> Vector:
    """A ratio r keeps the series that hash low, and r - 1 keeps exactly the others."""
    if np.isnan(ratio).any():
        raise EvaluationError("Ratio value is NaN")
    place = np.array([_place(labels) for labels in vector.labels])[:, None]
    return vector.where(np.where(ratio >= 0, place < ratio, place >= 1 + ratio))


def _place(labels: Labels) -> float:
    return int.from_bytes(blake2b(ascii(labels).encode(), digest_size=6).digest()) / 2**48


def _count_values(label: str, vector: Vector, grouping: Grouping) -> Vector:
    check_label_name(label)
    if not grouping.without:
        grouping = Grouping((*grouping.labels, label))
    keys, key = numbered(mapped(vector.labels, group_of, grouping))
    rows, steps = np.nonzero(vector.present)
    # By their bits, since -0 and 0 are different labels.
    bits, value = np.unique(vector.values[rows, steps].view(np.int64), return_inverse=True)
    texts = [format_value(each) for each in bits.view(np.float64).tolist()]
    pairs, pair = np.unique(key[rows] * len(texts) + value, return_inverse=True)
    labels, target = number(
        group_of(updated(keys[each // len(texts)], {label: texts[each % len(texts)]}), grouping)
        for each in pairs.tolist()
    )
    counts = np.zeros((len(labels), len(vector.times)))
    np.add.at(counts, (target[pair], steps), 1)
    return Vector(vector.times, labels, counts, counts > 0)
