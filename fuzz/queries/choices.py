"""The chances of one drawn thing, as a few bytes. Zeros give the simplest thing.

Each part of a case has its own bytes, so that shrinking or mutating one leaves the others alone.
"""

from collections.abc import Sequence
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


class Choices:
    """
    >>> choose = Choices(bytes([4, 1]))
    >>> choose("abc"), choose.one_in(2), choose("abc"), choose.one_in(2)
    ('b', True, 'a', False)
    """

    def __init__(self, given: bytes = b"") -> None:
        self._left = iter(given)
        self.is_blank = not any(given)
        """Shrinking has got here, so what is optional should be left out."""

    def below(self, count: int) -> int:
        first = next(self._left, 0)
        return (first if count <= 64 else first * 256 + next(self._left, 0)) % count

    def __call__(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1


def choices(size: int = 96) -> st.SearchStrategy[Choices]:
    return st.binary(min_size=size, max_size=size).map(Choices)
