"""What case number n comes to: the case itself, and its near-miss workloads."""

from collections.abc import Iterator
from dataclasses import dataclass

from hypothesis.strategies import SearchStrategy

from fuzz.campaign.settings import Settings
from fuzz.case import Case
from fuzz.relations import RELATIONS
from fuzz.strategies import cases, near_miss_cases

NEAR_MISS_WORKLOADS = 6
"""How many go with each case. Together they take about as long as it does."""


@dataclass(frozen=True, slots=True)
class Part:
    strategy: SearchStrategy[Case]
    number: int | str
    relations: tuple[str, ...]


def parts(settings: Settings, number: int) -> Iterator[Part]:
    yield Part(cases(settings.seed_queries, settings.language), number, settings.relations)
    if quick := tuple(name for name in settings.relations if not RELATIONS[name].searches):
        for place in range(NEAR_MISS_WORKLOADS):
            # Seeds start far apart.
            turn = settings.seed * 1009 + number * NEAR_MISS_WORKLOADS + place
            yield Part(near_miss_cases(turn, settings.language), f"{number}.{place}", quick)
