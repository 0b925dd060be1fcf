"""What case number n comes to: some draws from each generator, and the relations for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor
from random import Random

from hypothesis.strategies import SearchStrategy

from fuzz.branches import within
from fuzz.campaign.drawing import drawn
from fuzz.campaign.messages import Draw
from fuzz.campaign.settings import Focus, Settings
from fuzz.case import UNDRAWN, Case, Document
from fuzz.relations import RELATIONS, Relation
from fuzz.strategies.generator import Aim, Audience, Generator
from fuzz.strategies.registry import GENERATORS
from planner.errors import InputError


@dataclass(frozen=True, slots=True)
class Source:
    """A generator, as one campaign uses it."""

    settings: Settings
    generator: Generator
    relations: tuple[str, ...]
    topic: str | None
    """The focus, if the generator can dwell on it."""
    in_focus: bool

    def draw(self, turn: int) -> Draw:
        return Draw(
            generator=self.generator.name,
            seed=self.settings.seed,
            turn=turn,
            language=self.settings.language,
            topic=self.topic,
        )

    def strategy(self, draw: Draw) -> SearchStrategy[Case]:
        return _strategy(self.generator, draw, self.settings.seed_queries)

    def case(self, draw: Draw) -> tuple[Draw, Case]:
        """The draw comes back with all the bytes that it took.

        Generators call the planner, so one that raises may have met a fault. The case then holds
        the draw itself, for a checker to raise again, and that is a finding like any other.
        """
        try:
            case, taken = _drawn(self.generator, draw, self.settings.seed_queries)
        except Exception:
            undrawn = {"draw": draw.model_dump(), "seed_queries": list(self.settings.seed_queries)}
            return draw, Case({"queries": []}, extra={UNDRAWN: undrawn})
        return draw.model_copy(update={"prefix": taken.hex()}), case


def draw_again(undrawn: Document) -> None:
    draw = Draw.model_validate(undrawn["draw"])
    if generator := GENERATORS.get(draw.generator):
        _drawn(generator, draw, tuple(undrawn["seed_queries"]))


def _drawn(generator: Generator, draw: Draw, seeds: tuple[Document, ...]) -> tuple[Case, bytes]:
    label, prefix = f"{draw.generator} {draw.turn}", bytes.fromhex(draw.prefix)
    return drawn(_strategy(generator, draw, seeds), draw.seed, label, prefix)


def _strategy(
    generator: Generator, draw: Draw, seeds: tuple[Document, ...]
) -> SearchStrategy[Case]:
    turn = draw.seed * 1009 + draw.turn  # Seeds start far apart.
    return generator.cases(Aim(turn, draw.language, draw.topic, seeds))


def takes(relation: Relation, generator: Generator) -> bool:
    if generator.name in relation.generators or relation.name in generator.relations:
        return True
    return not relation.generators and (
        generator.audience is Audience.ALL
        or (generator.audience is Audience.NO_SEARCH and not relation.searches)
    )


def sources(settings: Settings) -> dict[str, Source]:
    """The generators that some relation of the campaign takes cases from, by name."""
    focus, found = settings.focus, {}
    for name, generator in GENERATORS.items():
        relations = tuple(r for r in settings.relations if takes(RELATIONS[r], generator))
        if relations and settings.language in (None, generator.language or settings.language):
            topic = _topic(focus, generator) if focus else None
            in_focus = not focus or bool(topic) or _serves(generator, focus)
            found[name] = Source(settings, generator, relations, topic, in_focus)
    if focus and not focus.paths and not any(source.in_focus for source in found.values()):
        raise InputError(
            f"--focus: with this --language and these --relations, no case has {focus.name}"
        )
    return found


def draws(sources: dict[str, Source], number: int) -> Iterator[Draw]:
    """With no guide, they depend on nothing but the settings and the number."""
    used = [source for source in sources.values() if source.in_focus] or sources.values()
    largest = max((source.generator.share for source in used), default=1)
    for source in used:
        rate = Fraction(source.generator.share) / Fraction(largest)
        if len(source.settings.relations) < len(RELATIONS):
            rate = max(rate, Fraction(source.generator.least))
        for turn in range(floor((number - 1) * rate), ceil(number * rate)):
            # Every generator starts at once. Later turns are scattered: at even steps, all of one
            # generator's could fall to one shard.
            delay = Fraction(Random(f"{source.generator.name} {turn}").random()) if turn else 0
            if (turn + delay) // rate == number - 1:
                yield source.draw(turn)


def _topic(focus: Focus, generator: Generator) -> str | None:
    name = focus.rule or focus.name
    return name if name in generator.topics() else None


def _serves(generator: Generator, focus: Focus) -> bool:
    return (
        generator.name == focus.name
        or bool(focus.rule and generator.audience is not Audience.NONE)
        or any(within(path, *generator.paths) for path in focus.paths)
        or any(within(path, *focus.paths) for path in generator.paths)
    )
