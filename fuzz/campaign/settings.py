"""What a campaign is asked to do."""

import itertools
from collections.abc import Iterator
from importlib.metadata import version

from pydantic import Field

from fuzz.case import Document, Language
from fuzz.findings.finding import Conditions, RelationName
from fuzz.findings.record import Record
from planner.registry import plug_ins


class Focus(Record):
    name: str
    rule: str | None = None
    paths: tuple[str, ...] = ()
    """With none, the name is a generator's, or one of its topics."""
    probes: tuple[str, ...] = ()
    """Of the lines in focus, where it is narrower than files."""


class Settings(Record):
    """Everything that decides what case number n is, and what its checks say."""

    seed: int
    relations: tuple[RelationName, ...]
    conditions: Conditions
    language: Language | None
    seed_queries: tuple[Document, ...]
    versions: dict[str, str]
    focus: Focus | None = None
    probed: bool = False
    """Whether checks say what they reached."""


class Shards(Record):
    """Of `count` shards, those numbered in `held`. Shard i has cases i, i + count, and so on."""

    held: tuple[int, ...] = (1,)
    count: int = Field(default=1, ge=1)

    def case_numbers(self, cases: int | None) -> Iterator[int]:
        """
        >>> list(Shards(held=(2,), count=3).case_numbers(8))
        [2, 5, 8]
        """
        (first,) = self.held
        if cases is None:
            return itertools.count(first, self.count)
        return iter(range(first, cases + 1, self.count))


def installed_versions() -> dict[str, str]:
    """Workers and shards must agree on these, and so on which plug-ins there are."""
    packages = sorted({entry.dist.name for entry in plug_ins() if entry.dist})
    return {name: version(name) for name in ("workload-planner", "hypothesis", *packages)}
