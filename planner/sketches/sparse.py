"""Many sparse arrays at once. A sketch made of them is only as large as what it has seen."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import BATCH, Ints, offsets_of, spread


class Sparse(NamedTuple):
    """Array `i` has the entries from `offsets[i]` up to `offsets[i + 1]`. Keys fit in 32 bits."""

    keys: Ints
    amounts: NDArray[Any]
    offsets: Ints

    @staticmethod
    def add_up(keys: Ints, amounts: NDArray[Any], lo: Ints, hi: Ints) -> "Sparse":
        """For each range, the total of each key in it, in order of key.

        >>> Sparse.add_up(np.array([7, 3, 7]), np.array([1, 2, 4]), np.array([0]), np.array([3]))
        Sparse(keys=array([3, 7]), amounts=array([2, 5]), offsets=array([0, 2]))
        """
        parts = []
        batch = offsets_of(hi - lo)[:-1] // BATCH
        for which in np.split(np.arange(len(lo)), np.flatnonzero(np.diff(batch)) + 1):
            index = spread(lo[which], hi[which])
            owners = np.repeat(np.arange(len(which)), hi[which] - lo[which])
            slots = _slots(owners, keys[index])
            order = np.argsort(slots, kind="stable")
            index = index[order]
            fresh = np.flatnonzero(np.diff(slots[order], prepend=-(1 << 32)))
            sizes = np.bincount(owners[fresh], minlength=len(which))
            parts.append((keys[index[fresh]], np.add.reduceat(amounts[index], fresh), sizes))
        keys, totals, sizes = map(np.concatenate, zip(*parts, strict=True))
        return Sparse(keys, totals, offsets_of(sizes))

    @staticmethod
    def unpack(arrays: Sequence[bytes], amount: type[np.number[Any]]) -> "Sparse":
        entry = _entry(amount)
        sizes = np.fromiter(map(len, arrays), dtype=np.int64, count=len(arrays)) // entry.itemsize
        entries = np.frombuffer(b"".join(arrays), dtype=entry)
        return Sparse(entries["key"].astype(np.int64), entries["amount"], offsets_of(sizes))

    def pack(self) -> list[bytes]:
        entries = np.empty(len(self.keys), dtype=_entry(self.amounts.dtype.type))
        entries["key"], entries["amount"] = self.keys, self.amounts
        packed, edges = entries.tobytes(), self.offsets * entries.itemsize
        return [packed[start:stop] for start, stop in pairwise(edges.tolist())]

    @property
    def owners(self) -> Ints:
        """The array that each entry belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def merge(self, lo: Ints, hi: Ints) -> "Sparse":
        """The sum of each range of arrays."""
        return Sparse.add_up(self.keys, self.amounts, self.offsets[lo], self.offsets[hi])

    def look_up(self, owners: Ints, keys: Ints) -> NDArray[Any]:
        """Each of these entries must exist, and each array must be in order of key."""
        return self.amounts[np.searchsorted(_slots(self.owners, self.keys), _slots(owners, keys))]


def _slots(owners: Ints, keys: Ints) -> Ints:
    return (owners << 32) + keys


def _entry(amount: type[np.number[Any]]) -> np.dtype[np.void]:
    return np.dtype([("key", np.int32), ("amount", amount)])
