"""The aggregations that pick series, or label them by their values."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from planner.arrays import Floats, Ints, number, spread
from planner.ir.selection import Grouping
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.relabel import check_label_name
from planner.runtime.labels import Labels, format_value, group_of, updated
from planner.runtime.segments import keyed
from planner.runtime.series_index import SeriesIndex, mapped, numbered, remembered
from planner.runtime.values import Vector


def first(k: Floats, vector: Vector, grouping: Grouping, order: int) -> Vector:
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
    if order:
        # NumPy sorts NaN last, where both topk and bottomk want it.
        rows = rows[np.lexsort((order * segments.values, start))]
    rank = np.full(vector.present.shape, len(keys))
    rank[rows, steps] = np.arange(len(rows)) - start
    ranked = np.lexsort((*rank.T[-1:], numbered(keys)[1]))
    chosen = vector.present & (rank < np.trunc(k))
    ranked = ranked[chosen[ranked].any(axis=1)]
    return vector.take(ranked).where(chosen[ranked])


@remembered
def _sorted(labels: Sequence[Labels]) -> tuple[SeriesIndex, Ints]:
    order = sorted(range(len(labels)), key=labels.__getitem__)
    return SeriesIndex([labels[row] for row in order]), np.array(order, dtype=np.int64)


def share(ratio: Floats, vector: Vector, grouping: Grouping) -> Vector:
    """A ratio r keeps the series that hash low, and r - 1 keeps exactly the others."""
    if np.isnan(ratio).any():
        raise EvaluationError("Ratio value is NaN")
    place = np.array([_place(labels) for labels in vector.labels])[:, None]
    return vector.where(np.where(ratio >= 0, place < ratio, place >= 1 + ratio))


def _place(labels: Labels) -> float:
    return int.from_bytes(blake2b(ascii(labels).encode(), digest_size=6).digest()) / 2**48


def count_values(label: str, vector: Vector, grouping: Grouping) -> Vector:
    check_label_name(label)
    if not grouping.without:
        grouping = Grouping((*grouping.labels, label))
    keys, key = numbered(mapped(vector.labels, group_of, grouping))
    rows, steps = np.nonzero(vector.present)
    # By their bits, since -0 and 0 are different labels.
    bits, value = np.unique(vector.values[rows, steps].view(np.int64), return_inverse=True)
    texts = [format_value(seen) for seen in bits.view(np.float64).tolist()]
    pairs, pair = np.unique(key[rows] * len(texts) + value, return_inverse=True)
    labels, target = number(
        group_of(updated(keys[code // len(texts)], {label: texts[code % len(texts)]}), grouping)
        for code in pairs.tolist()
    )
    counts = np.zeros((len(labels), len(vector.times)))
    np.add.at(counts, (target[pair], steps), 1)
    return Vector(vector.times, labels, counts, counts > 0)
