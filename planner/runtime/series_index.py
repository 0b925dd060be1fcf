"""The label sets of a value's rows, and what has been worked out from them.

Work on labels is done series by series in Python, and takes some fifty times as long as work on
values. But one run mostly has the same series as the last, so an index remembers that work. What
it remembers goes when it does.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from itertools import chain, compress, groupby
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from planner.arrays import Bools, Ints, everywhere, number
from planner.runtime.labels import Labels

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class SeriesIndex(tuple[Labels, ...]):
    """A tuple of label sets that can have attributes."""


def remembered(
    work: Callable[Concatenate[Sequence[Labels], Arguments], Result],
) -> Callable[Concatenate[Sequence[Labels], Arguments], Result]:
    """Do the work once for an index and the other arguments, which must not come from the data."""

    @wraps(work)
    def recall(labels: Sequence[Labels], /, *args: Arguments.args, **_: Arguments.kwargs) -> Result:
        if not isinstance(labels, SeriesIndex):
            return work(labels, *args, **_)
        known: dict[Hashable, Result] = vars(labels).setdefault("known", {})
        if (result := known.get((work, args))) is None:
            result = known[work, args] = work(labels, *args, **_)
        return result

    return recall


def renewed(last: SeriesIndex | None, labels: tuple[Labels, ...]) -> SeriesIndex:
    """The last series index if it still holds, and otherwise a new one."""
    if last is not None and (labels is last or labels == last):
        return last
    return labels if isinstance(labels, SeriesIndex) else SeriesIndex(labels)


@remembered
def mapped(labels: Sequence[Labels], change: Callable[..., Labels], *args: Hashable) -> SeriesIndex:
    """`change(each, *args)` for each label set."""
    return SeriesIndex([change(label, *args) for label in labels])


@remembered
def filtered(
    labels: Sequence[Labels], test: Callable[..., bool], *args: Hashable
) -> tuple[SeriesIndex, Bools]:
    """The label sets for which `test(each, *args)` holds, and which rows those are."""
    chosen = [test(label, *args) for label in labels]
    return SeriesIndex(compress(labels, chosen)), np.array(chosen, dtype=bool)


@remembered
def numbered(labels: Sequence[Labels]) -> tuple[SeriesIndex, Ints]:
    """As `number`."""
    distinct, places = number(labels)
    return SeriesIndex(distinct), places


def subset(labels: tuple[Labels, ...], kept: Bools) -> tuple[Labels, ...]:
    return labels if everywhere(kept) else tuple(compress(labels, kept.tolist()))


def united(parts: Sequence[tuple[Labels, ...]]) -> tuple[tuple[Labels, ...], list[Ints]]:
    """The label sets of all parts in order of appearance, and where each part's rows lie in them.

    No part has a label set twice. If all are equal, all get the very same array.

    >>> a, b = (("k", "a"),), (("k", "b"),)
    >>> united([(b,), (a, b)])
    (((('k', 'b'),), (('k', 'a'),)), [array([0]), array([1, 0])])
    """
    most = max(parts, key=len)
    if all(part is most or not part or part == most for part in parts):
        rows = np.arange(len(most))
        return most, [rows if part or not most else rows[:0] for part in parts]
    # Neighbours in time mostly have the same series.
    runs = [(part, len([*repeats])) for part, repeats in groupby(parts)]
    labels, places = number(chain.from_iterable(part for part, _ in runs))
    pieces = np.split(places, np.cumsum([len(part) for part, _ in runs[:-1]]))
    return labels, [own for own, (_, count) in zip(pieces, runs, strict=True) for _ in range(count)]
