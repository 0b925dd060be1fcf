"""What case number n comes to: some draws from each generator, and the relations for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from hypothesis.strategies import SearchStrategy

from fuzz.campaign.settings import Settings
from fuzz.case import Case
from fuzz.relations import RELATIONS, Relation
from fuzz.strategies.generator import Aim, Audience, Generator
from fuzz.strategies.registry import GENERATORS


@dataclass(frozen=True, slots=True)
class Part:
    strategy: SearchStrategy[Case]
    number: int | str
    relations: tuple[str, ...]


def takes(relation: Relation, generator: Generator) -> bool:
    if generator.name in relation.generators or relation.name in generator.relations:
        return True
    return not relation.generators and (
        generator.audience is Audience.ALL
        or (generator.audience is Audience.NO_SEARCH and not relation.searches)
    )


def parts(settings: Settings, number: int) -> Iterator[Part]:
    for generator in GENERATORS.values():
        relations = tuple(name for name in settings.relations if takes(RELATIONS[name], generator))
        if not relations or settings.language not in (
            None,
            generator.language or settings.language,
        ):
            continue
        for turn in range(ceil((number - 1) * generator.share), ceil(number * generator.share)):
            # Seeds start far apart.
            aim = Aim(settings.seed * 1009 + turn, settings.language, None, settings.seed_queries)
            label = number if generator.name == "workloads" else f"{generator.name} {turn}"
            yield Part(generator.cases(aim), label, relations)
