"""What a generator of cases is, and what a campaign tells it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from hypothesis.strategies import SearchStrategy

from fuzz.case import Case, Document, Language


@dataclass(frozen=True, slots=True)
class Aim:
    turn: int = 0
    """It grows by one with each case, so that a generator can walk a table and miss no entry."""
    language: Language | None = None
    focus: str | None = None
    """One of the generator's `topics`, which most of its cases should then have."""
    seed_queries: tuple[Document, ...] = ()


class Audience(Enum):
    """Which relations take a generator's cases, of those that name no generator."""

    ALL = auto()
    NO_SEARCH = auto()
    """Those that need no selected plan, and so are quick on a wide workload."""
    NONE = auto()


@dataclass(frozen=True, slots=True)
class Generator:
    """Its strategy is fed random bytes, and may use no other source of chance."""

    name: str
    cases: Callable[[Aim], SearchStrategy[Case]]
    language: Language | None = None
    """None if it draws both, and then it heeds `Aim.language`."""
    share: float = 1.0
    """Of the draws. The generator with the largest makes one for each numbered case."""
    least: int = 0
    """How many it draws for every numbered case, whatever its share, in a campaign of only some
    relations. Each of those then gets checks from the first few cases."""
    audience: Audience = Audience.NONE
    relations: tuple[str, ...] = ()
    """Further relations that take its cases."""
    topics: Callable[[], Iterable[str]] = tuple
    """The functions, constructs, rules and families that it can dwell on."""
    paths: tuple[str, ...] = ()
    """The source that it is there to reach, as `planner/importers`."""
