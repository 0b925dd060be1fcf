"""Choosing draws by what earlier ones reached.

Draws come from arms: each generator, the corpus as it was stored, and mutations of draws that
reached something new. An arm is chosen the more often, the more it has lately found in a second.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from random import Random

from fuzz.campaign.corpus import Corpus, Entry
from fuzz.campaign.focus import meets
from fuzz.campaign.messages import Draw, Tried
from fuzz.campaign.parts import sources
from fuzz.campaign.settings import Focus, Settings
from fuzz.relations import RELATIONS

STORED, MUTATED = "stored draws", "mutated draws"
_MEMORY = 0.9
"""What an arm's past counts for, after one more draw."""
_FLOOR, _FLOOR_IN_FOCUS = 0.3, 0.02
"""Of the best arm's rate. Faults show in code that has long been reached, so no arm starves."""
_MUTATED_SHARE = 0.5


@dataclass
class _Arm:
    found: float = 0.0
    seconds: float = 0.0


class Guide:
    def __init__(self, settings: Settings, corpus: Corpus, stored_at: Focus | None = None) -> None:
        """`stored_at` is the focus in the source that the corpus ran on, if that is another."""
        self._settings, self.corpus, self._sources = settings, corpus, sources(settings)
        self._shares = {name: source.generator.share for name, source in self._sources.items()}
        focus = stored_at or settings.focus
        stored = [entry for entry in corpus.entries.values() if self._usable(entry, focus)]
        stored.sort(key=lambda entry: len(entry.rare) / (entry.seconds + 0.01))
        self._stored = [entry.draw for entry in stored]
        self._parents = self._stored.copy()
        self._likely = {name for name, source in self._sources.items() if source.in_focus}
        self._likely |= {draw.generator for draw in self._stored} | {STORED, MUTATED}
        self._arms: dict[str, _Arm] = defaultdict(_Arm)
        self._turns: dict[str, int] = {}
        self._chosen: dict[int, list[str]] = {}
        self._seen: set[str] = set()

    def draws(self, number: int) -> tuple[Draw, ...]:
        if not self._sources:
            return ()
        chance = Random(f"seed {self._settings.seed}, guide {number}")
        # Under a focus, each draw may change what is best to try next.
        shares = self._shares.values()
        count = 2 if self._settings.focus else round(sum(shares) / max(shares))
        arms, draws = self._chosen.setdefault(number, []), []
        for _ in range(count):
            arms.append(self._arm(chance))
            draws.append(self._draw(arms[-1], number, chance))
        return tuple(draws)

    def learn(self, number: int, tried: Sequence[Tried]) -> None:
        settings, focus = self._settings, self._settings.focus
        whole = len(settings.relations) == len(RELATIONS) and not settings.conditions.disabled_rules
        for name, one in zip(self._chosen.pop(number, ()), tried, strict=False):
            reached = frozenset(one.reached)
            kept = self.corpus.offer(one, reached, every_check=whole and one.whole)
            found = 0.0
            if not focus or meets(focus, reached):
                new = reached - self._seen
                self._seen |= new
                found = 1 + bool(new) if focus else sqrt(len(new))
                if name != STORED and (new if focus else kept):
                    self._parents.append(one.draw)
            arm = self._arms[name]
            arm.found = arm.found * _MEMORY + found
            arm.seconds = arm.seconds * _MEMORY + one.seconds

    def _usable(self, entry: Entry, focus: Focus | None) -> bool:
        draw = entry.draw
        if (source := self._sources.get(draw.generator)) is None:
            return False
        return (
            self._settings.language in (None, draw.language or source.generator.language)
            and (draw.topic is None or draw.topic in source.generator.topics())
            and (not focus or (meets(focus, entry.rare) if focus.paths else self._on_topic(draw)))
        )

    def _on_topic(self, draw: Draw) -> bool:
        source = self._sources[draw.generator]
        return source.in_focus and draw.topic == source.topic

    def _arm(self, chance: Random) -> str:
        focus, total = self._settings.focus, sum(self._shares.values())
        if focus and self._stored:
            return STORED
        # Only probes can tell that a generator which does not claim the focus meets it.
        shares = {
            name: share
            for name, share in self._shares.items()
            if name in self._likely or (focus and focus.paths)
        }
        shares |= {STORED: total} if self._stored else {}
        shares |= {MUTATED: total * _MUTATED_SHARE} if self._parents else {}
        rates = {name: self._rate(name) for name in shares}
        floor = max(rates.values()) * (_FLOOR_IN_FOCUS if focus else _FLOOR)
        weights = [share * (floor + rates[name]) for name, share in shares.items()]
        return chance.choices(list(shares), weights)[0]

    def _rate(self, name: str) -> float:
        """An arm that has hardly been tried is given the benefit of the doubt."""
        arm, hope = self._arms[name], 1 if name in self._likely else 0.2
        return (arm.found + hope) / (arm.seconds + 0.2)

    def _draw(self, arm: str, number: int, chance: Random) -> Draw:
        if arm == STORED:
            return self._stored.pop()
        if arm == MUTATED:
            # Later parents reached what was harder to reach.
            parent = self._parents[max(chance.randrange(len(self._parents)) for _ in range(2))]
            kin = [draw for draw in self._parents if draw.generator == parent.generator]
            prefix = mutated(
                bytes.fromhex(parent.prefix), bytes.fromhex(chance.choice(kin).prefix), chance
            )
            return parent.model_copy(update={"prefix": prefix.hex()})
        # Shards start with different numbers, and so do not draw each other's cases.
        self._turns[arm] = self._turns.get(arm, (number - 1) * 1_000_003 - 1) + 1
        return self._sources[arm].draw(self._turns[arm])


def mutated(parent: bytes, other: bytes, chance: Random) -> bytes:
    """Most choices take one byte, so a change that keeps the length mostly keeps the rest."""
    child = bytearray(parent)
    for _ in range(chance.choice((1, 2, 4, 8))):
        start = chance.randrange(len(child) + 1)
        end = start + chance.choice((2, 4, 16))
        match chance.choices(
            ("byte", "run", "cut", "repeat", "graft", "tail"), (12, 3, 1, 1, 1, 1)
        ):
            case ["byte"]:
                child[start : start + 1] = chance.randbytes(1)
            case ["run"]:
                child[start:end] = chance.randbytes(end - start)
            case ["cut"]:
                del child[start:end]
            case ["repeat"]:
                child[start:start] = child[start:end]
            case ["graft"]:
                child[start:] = other[start:]
            case _:
                child[start:] = chance.randbytes(len(parent))
    return bytes(child)
