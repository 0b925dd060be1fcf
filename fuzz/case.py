"""A fuzz case: everything that a check needs, as values that a JSON file can hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

Document: TypeAlias = Mapping[str, Any]
"""A workload file's contents, as plain JSON. It is never changed in place."""

T = TypeVar("T")

LABELS = ("job", "zone", "code")
"""The labels of generated sources, queries and data."""

GAP, STALE, RESET = "gap", "stale", "reset"
"""What a pattern may hold besides numbers: no sample, a staleness marker, a counter's restart."""

UNDRAWN = "undrawn"
"""The key of `Case.extra` that holds a draw on which its generator raised, in place of a case."""


class Language(StrEnum):
    """What a case's queries are written in. PromQL cases have some MetricsQL too."""

    PROMQL = "promql"
    SQL = "sql"

    @staticmethod
    def of(query: Document) -> Language:
        return Language.SQL if "sql" in query else Language.PROMQL


def text_of(query: Document) -> str:
    """Of an entry of `queries`."""
    return str(query.get("sql") or query.get("metricsql") or query["promql"])


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to make data for any workload. Each series, or kind of row, repeats one of `patterns`.

    Numbers are text, since JSON has no NaN or infinities. `start` is the first evaluation's time,
    `shift` is how far the regular samples lie from round times, and `spacing` how far apart they
    are in the last minutes, all in milliseconds.
    """

    patterns: tuple[tuple[str, ...], ...] = (("1", "2", "4"),)
    start: int = 0
    shift: int = 0
    spacing: int = 15_000


@dataclass(frozen=True, slots=True)
class Case:
    """`choices` decide how each relation derives its second workload. Smaller is simpler."""

    workload: Document
    choices: tuple[int, ...] = (0,)
    data: Recipe = Recipe()
    extra: Mapping[str, Any] = field(default_factory=dict)
    """A generator's own material as plain JSON, such as files, samples or tables."""

    def to_json(self) -> dict[str, Any]:
        data = {**asdict(self.data), "patterns": [list(pattern) for pattern in self.data.patterns]}
        stored = {"workload": self.workload, "choices": list(self.choices), "data": data}
        return stored | ({"extra": self.extra} if self.extra else {})

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> Case:
        data = {**stored["data"], "patterns": tuple(map(tuple, stored["data"]["patterns"]))}
        choices, extra = tuple(stored["choices"]), stored.get("extra", {})
        return Case(stored["workload"], choices, Recipe(**data), extra)


class Chooser:
    """Spends a case's choices in turn. Each check starts from the first, so none moves another.

    >>> choose = Chooser((0, 4))
    >>> choose("abc"), choose("abc"), choose("xy")
    ('a', 'b', 'x')
    """

    def __init__(self, choices: Sequence[int]) -> None:
        self._choices = cycle(choices or (0,))

    def __call__(self, options: Sequence[T]) -> T:
        return options[next(self._choices) % len(options)]

    def rotated(self, options: Sequence[T]) -> list[T]:
        """All the options, from a chosen one onwards."""
        first = self(range(len(options) or 1))
        return [*options[first:], *options[:first]]
