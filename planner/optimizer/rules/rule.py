"""What a rule is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from planner.ir.deployment import Engine
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo, Offer


@dataclass(frozen=True, slots=True)
class BoundHit:
    """A rule left shared candidates out, so a cheaper plan than the optimum found may exist."""

    bound: str
    subject: str


@dataclass(frozen=True, slots=True)
class RuleBound:
    """Everywhere that one rule hit one of its bounds."""

    rule: str
    bound: str
    subjects: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Rule:
    """Pass 1 computes each group by itself. Pass 2 reuses work across queries and across time."""

    name: str
    stage: Literal["pass1", "pass2"]
    summary: str
    offers: Callable[[Memo], Iterable[Computation | Offer | BoundHit]]
    follows_up: bool = False
    """Whether it also applies to the groups that later rules make."""
    engine: Engine = Engine.BUNDLED
    """The engine that can run what it offers."""

    def __post_init__(self) -> None:
        if self.stage not in ("pass1", "pass2"):
            raise ValueError(f"the stage of {self.name} is {self.stage!r}, not pass1 or pass2")

    def __repr__(self) -> str:
        return f"<Rule {self.name}, {self.stage}>"
