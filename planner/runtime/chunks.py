"""Data that grows at its new end and is dropped at its old one.

It is held in chunks, so that adding to it, dropping from it and reading a stretch of it each copy
about what they touch, however much is held.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

CHUNK_PARTS = 16
"""The most appended parts that wait to be joined into one chunk."""
_SMALL = 4096
"""Parts of this size in all are joined at once, since to have two costs more than to copy them."""


class Stretch(Protocol):
    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self: ...

    def between(self, after: int, until: int) -> Self: ...

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """Its oldest time, its newest, and how many series and values it has. It is not empty."""

    @property
    def nbytes(self) -> int: ...


Part = TypeVar("Part", bound=Stretch)


@dataclass(slots=True)
class _Chunk(Generic[Part]):
    part: Part
    oldest: int
    newest: int
    series: int
    size: int
    total: Part | None = None

    def cut(self, after: int, until: int) -> Part:
        whole = after < self.oldest and self.newest <= until
        return self.part if whole else self.part.between(after, until)


class Chunks(Generic[Part]):
    def __init__(self, empty: Part, depth: int) -> None:
        """A chunk is full once it has `depth` values for each series."""
        self._empty, self._depth = empty, depth
        self._chunks: list[_Chunk[Part]] = []
        self._loose = 0
        """How many at the new end are parts that have yet to be joined."""

    def append(self, part: Part) -> None:
        """The part is not empty, and is wholly later than those before."""
        chunks, new = self._chunks, _Chunk(part, *part.extent)
        chunks.append(new)
        self._loose = min(self._loose + 1, len(chunks))
        full = self._depth * new.series
        if len(chunks) > 1 and chunks[-2].size + new.size <= _SMALL:
            self._join_last(2)
            self._loose = max(1, self._loose - 1)
        elif new.size >= full:
            self._loose = 0
        elif self._loose == CHUNK_PARTS or sum(e.size for e in chunks[-self._loose :]) >= full:
            self._join_last(self._loose)
            self._loose = 0

    def drop(self, until: int) -> None:
        """Forget all that is no later than `until`."""
        chunks = self._chunks
        del chunks[: bisect_right(chunks, until, key=lambda each: each.newest)]
        if chunks and (first := chunks[0]).oldest <= until:
            rest = first.part.between(until, first.newest)
            chunks[0] = _Chunk(rest, *rest.extent)

    def read(self, after: int, until: int) -> Part:
        """All in (after, until]."""
        return self._join([each.cut(after, until) for each in self._reaching(after, until)])

    def read_totals(
        self, after: int, until: int, inside: tuple[int, int], total: Callable[[Part], Part]
    ) -> Part:
        """As `read`, with its `total` for each chunk that lies in (start, end] of `inside`.

        A chunk remembers its total. The newest may still grow, so it has none.
        """
        start, end = max(after, inside[0]), min(until, inside[1])
        parts = []
        for each in self._reaching(after, until):
            if start < each.oldest < each.newest <= end and each is not self._chunks[-1]:
                each.total = each.total or total(each.part)
                parts.append(each.total)
            else:
                parts.append(each.cut(after, until))
        return self._join(parts)

    @property
    def parts(self) -> list[Part]:
        return [chunk.part for chunk in self._chunks]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for e in self._chunks for part in (e.part, e.total) if part)

    def _reaching(self, after: int, until: int) -> list[_Chunk[Part]]:
        first = bisect_right(self._chunks, after, key=lambda each: each.newest)
        return self._chunks[first : bisect_right(self._chunks, until, key=lambda each: each.oldest)]

    def _join(self, parts: Sequence[Part]) -> Part:
        return self._empty.join(parts) if parts[1:] else parts[0] if parts else self._empty

    def _join_last(self, count: int) -> None:
        joined = self._empty.join([chunk.part for chunk in self._chunks[-count:]])
        self._chunks[-count:] = [_Chunk(joined, *joined.extent)]
