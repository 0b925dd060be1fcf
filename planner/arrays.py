"""Work on many ranges [lo, hi) of one flat array at once. Ranges may overlap."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Columns: TypeAlias = Sequence[NDArray[Any]]

BATCH = 1 << 20
"""How many values to copy out of overlapping ranges at a time."""

Key = TypeVar("Key", bound=Hashable)


def number(keys: Iterable[Key]) -> tuple[tuple[Key, ...], Ints]:
    """The distinct keys in order of appearance, and the place of each key among them.

    >>> number("abca")
    (('a', 'b', 'c'), array([0, 1, 2, 0]))
    """
    places: dict[Key, int] = {}
    numbers = np.array([places.setdefault(key, len(places)) for key in keys], dtype=np.int64)
    return tuple(places), numbers


def everywhere(marked: Bools) -> bool:
    """`marked.all()`, in a third of the time on a small array."""
    return bool(np.count_nonzero(marked) == marked.size)


def offsets_of(counts: Ints | Bools) -> Ints:
    """The running total along the first axis, from 0."""
    offsets = np.zeros((len(counts) + 1, *counts.shape[1:]), dtype=np.int64)
    counts.cumsum(axis=0, out=offsets[1:])
    return offsets


def count_in(counts: Ints | Bools, lo: Ints, hi: Ints) -> Ints:
    """Each range's total. Only whole numbers can be taken from running totals without loss."""
    offsets = offsets_of(counts)
    return offsets[hi] - offsets[lo]


def spread(lo: Ints, hi: Ints) -> Ints:
    """The indices of every range, end to end.

    >>> spread(np.array([4, 0]), np.array([6, 1]))
    array([4, 5, 0])
    """
    lengths = hi - lo
    offsets = offsets_of(lengths)
    index: Ints = (lo - offsets[:-1]).repeat(lengths)
    index += np.arange(len(index))
    return index


def covered(lo: Ints, hi: Ints, length: int) -> Bools:
    """Which places lie in a range. The ranges are in order, and do not overlap.

    >>> covered(np.array([0, 3]), np.array([1, 5]), 6).astype(int)
    array([1, 0, 0, 1, 1, 0])
    """
    edges = np.empty(2 * len(lo) + 2, dtype=np.int64)
    edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = 0, lo, hi, length
    inside = np.zeros(len(edges) - 1, dtype=bool)
    inside[1::2] = True
    return inside.repeat(edges[1:] - edges[:-1])


def tiling(lo: Ints, hi: Ints, length: int) -> tuple[Ints, Ints | slice] | None:
    """If the ranges cover an array once, their starts in order, and each one's place in that.

    NumPy reduces such ranges in one pass. None of them may be empty.

    >>> tiling(np.array([2, 0]), np.array([3, 2]), 3), tiling(np.array([0]), np.array([2]), 3)
    ((array([0, 2]), array([1, 0])), None)
    """
    if not len(lo) or (hi - lo).sum() != length:
        return None
    if everywhere(lo[1:] == hi[:-1]):
        return lo, slice(None)
    order = lo.argsort(kind="stable")
    starts = lo[order]
    return (starts, order.argsort(kind="stable")) if (starts[1:] == hi[order[:-1]]).all() else None


def interleave(
    parts: Sequence[Columns], rows: Sequence[Ints], counts: Sequence[Ints], height: int
) -> tuple[Ints, Columns]:
    """Join parts row by row. Each has its `counts` of items for its `rows`, end to end.

    Gives where each of the `height` rows starts, and the columns.

    >>> first, second = [np.array([1, 2, 3])], [np.array([4])]
    >>> rows, counts = [np.array([0, 1]), np.array([0])], [np.array([2, 1]), np.array([1])]
    >>> interleave([first, second], rows, counts, 2)
    (array([0, 3, 4]), [array([1, 2, 4, 3])])
    """
    totals = np.zeros(height, dtype=np.int64)
    for own, count in zip(rows, counts, strict=True):
        totals[own] += count
    offsets = offsets_of(totals)
    joined = [
        np.empty((offsets[-1], *field[0].shape[1:]), dtype=np.result_type(*field))
        for field in zip(*parts, strict=True)
    ]
    free = offsets[:-1].copy()
    for part, own, count in zip(parts, rows, counts, strict=True):
        lo = free[own]
        free[own] = hi = lo + count
        places = spread(lo, hi)
        for column, items in zip(joined, part, strict=True):
            column[places] = items
    return offsets, joined


def blocks(lo: Ints, hi: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Batches of ranges of one length: which ranges, and their indices, a range to a row."""
    if not len(lo):
        return
    lengths = hi - lo
    order = np.argsort(lengths, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        length = int(lengths[alike[0]])
        rows = max(1, BATCH // length)
        for start in range(0, len(alike), rows):
            which = alike[start : start + rows]
            yield which, lo[which, None] + np.arange(length)


def fold(
    combine: Callable[[Columns, Columns], Columns], items: Columns, lo: Ints, hi: Ints
) -> Columns:
    """Reduce each range, none of them empty, with an associative `combine(earlier, later)`.

    It climbs a segment tree one level at a time, so a range costs the logarithm of its length, and
    nothing outside a range can reach its result.

    >>> fold(lambda a, b: [a[0] + b[0]], [np.arange(9)], np.array([0, 2]), np.array([9, 5]))
    [array([36,  9])]
    """

    def take(columns: Columns, index: Ints | slice) -> Columns:
        return [column[index] for column in columns]

    def put(columns: Columns, index: Ints, new: Columns) -> None:
        for column, values in zip(columns, new, strict=True):
            column[index] = values

    left, right = take(items, lo), take(items, hi - 1)
    several = np.flatnonzero(hi - lo > 1)
    active = np.flatnonzero(hi - lo > 2)
    lo, hi = lo[active] + 1, hi[active] - 1
    while len(active):
        odd = np.flatnonzero(lo & 1)
        put(left, active[odd], combine(take(left, active[odd]), take(items, lo[odd])))
        odd = np.flatnonzero(hi & 1)
        put(right, active[odd], combine(take(items, hi[odd] - 1), take(right, active[odd])))
        lo, hi = (lo + 1) >> 1, hi >> 1
        unfinished = lo < hi
        active, lo, hi = active[unfinished], lo[unfinished], hi[unfinished]
        items = combine(take(items, slice(0, -1, 2)), take(items, slice(1, None, 2)))
    put(left, several, combine(take(left, several), take(right, several)))
    return left
