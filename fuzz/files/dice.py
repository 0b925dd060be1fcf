"""Hypothesis's draws, as plain calls. The first option is the simplest."""

from collections.abc import Sequence
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")
_RARE = 8


class Dice:
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self.calm = False
        """Whether what is rare is four times rarer. Most of it stands in the way of an export."""

    def among(self, options: Sequence[T]) -> T:
        return options[self._draw(st.integers(0, len(options) - 1))]

    def pick(self, *options: T) -> T:
        return self.among(options)

    def one_in(self, count: int) -> bool:
        count *= 4 if self.calm and count >= _RARE else 1
        return self.among(range(count)) == count - 1

    def rarely(self, count: int, usual: T, *others: T) -> T:
        """One of `others` once in `count` draws."""
        return self.among(others) if self.one_in(count) else usual

    def times(self, least: int, most: int) -> range:
        """From 1 to a drawn number."""
        return range(1, 1 + self.among(range(least, most + 1)))
