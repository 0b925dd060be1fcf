"""A campaign's summary: the document, and the tally that it stands for."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from fuzz.campaign.checks import Status
from fuzz.campaign.coverage import Coverage
from fuzz.campaign.settings import Settings, Shards
from fuzz.campaign.tally import Tally
from fuzz.case import Language
from fuzz.findings.finding import Conditions, Finding, Kind, RelationName
from fuzz.findings.record import Record
from planner.optimizer.rules import choose_rules


class Ending(StrEnum):
    """From the most complete to the least."""

    COMPLETE = "complete"
    OUT_OF_TIME = "out_of_time"
    INTERRUPTED = "interrupted"


class Scope(Record):
    """What the shards of one campaign have in common, besides the seed."""

    conditions: Conditions
    language: Language | None = None
    seed_queries: str | None
    """A digest of them."""
    versions: dict[str, str]
    focus: str | None = None
    guided: bool = False
    source: str | None = None
    """A digest of it, where branches were counted."""


class RuleUse(Record):
    fired: int
    selected: int


class Inconclusive(Record):
    relation: RelationName
    reason: str
    checks: int


class Results(Record):
    compared: int
    nonempty: int


class EngineUse(Record):
    engine: str
    absent: str
    """Why, or nothing if it ran."""
    checks: int
    """That asked for it."""


class Listing(Record):
    id: str
    relation: RelationName
    path: Annotated[str, Field(pattern=r"^findings/[\w-]+$")]
    kind: Kind
    reason: str
    first_case: int
    cases: int


class Summary(Record):
    seed: int
    cases: int
    checks: int
    ending: Ending
    shards: Shards
    settings: Scope
    relations: dict[RelationName, dict[Status, int]]
    inconclusive: tuple[Inconclusive, ...]
    rules: dict[str, RuleUse]
    findings: tuple[Listing, ...]
    results: dict[RelationName, Results] = Field(default_factory=dict)
    engines: tuple[EngineUse, ...] = ()
    draws: dict[str, int] = Field(default_factory=dict)
    """By generator."""
    coverage: Coverage | None = None

    def __repr__(self) -> str:
        counts = f"cases={self.cases} checks={self.checks} findings={len(self.findings)}"
        return f"<Summary: seed={self.seed} {counts} {self.ending}>"

    __str__ = __repr__

    def tally(self, findings: Mapping[str, Finding]) -> Tally:
        """`findings` has each of those listed, by path."""
        signatures = {path: finding.failure.signature for path, finding in findings.items()}
        return Tally(
            self.cases,
            Counter({(r, v): n for r, counts in self.relations.items() for v, n in counts.items()}),
            Counter({(doubt.relation, doubt.reason): doubt.checks for doubt in self.inconclusive}),
            Counter({rule: use.fired for rule, use in self.rules.items()}),
            Counter({rule: use.selected for rule, use in self.rules.items()}),
            Counter({signatures[listing.path]: listing.cases for listing in self.findings}),
            {signatures[path]: finding for path, finding in findings.items()},
            Counter({name: results.compared for name, results in self.results.items()}),
            Counter({name: results.nonempty for name, results in self.results.items()}),
            Counter({(use.engine, use.absent): use.checks for use in self.engines}),
            Counter(self.draws),
        )

    def counting(self, tally: Tally) -> "Summary":
        """The same campaign, with the counts and the findings of this tally."""
        reasons = sorted(tally.inconclusive.items(), key=lambda item: (-item[1], item[0]))
        counts = {
            "cases": tally.cases,
            "checks": tally.statuses.total(),
            "relations": {
                name: {status: tally.statuses[name, status] for status in Status}
                for name in self.relations
            },
            "inconclusive": tuple(
                Inconclusive(relation=relation, reason=reason, checks=checks)
                for (relation, reason), checks in reasons
            ),
            "rules": {
                rule: RuleUse(fired=tally.fired[rule], selected=tally.selected[rule])
                for rule in self.rules
            },
            "results": {
                name: Results(compared=tally.compared[name], nonempty=tally.nonempty[name])
                for name in self.relations
                if tally.compared[name]
            },
            "engines": tuple(
                EngineUse(engine=engine, absent=absent, checks=checks)
                for (engine, absent), checks in sorted(tally.engines.items())
            ),
            "draws": dict(sorted(tally.draws.items())),
            "findings": tuple(
                _listing(number, finding, tally) for number, finding in enumerate(ordered(tally), 1)
            ),
        }
        return self.model_copy(update=counts)


def blank_summary(
    settings: Settings,
    shards: Shards,
    ending: Ending,
    guided: bool = False,
    source: str | None = None,
) -> Summary:
    queries = settings.seed_queries
    digest = hashlib.sha256(ascii(queries).encode()).hexdigest()[:16] if queries else None
    return Summary(
        seed=settings.seed,
        cases=0,
        checks=0,
        ending=ending,
        shards=shards,
        settings=Scope(
            conditions=settings.conditions,
            language=settings.language,
            seed_queries=digest,
            versions=settings.versions,
            focus=settings.focus.name if settings.focus else None,
            guided=guided,
            source=source,
        ),
        relations={name: {} for name in settings.relations},
        inconclusive=(),
        rules={rule.name: RuleUse(fired=0, selected=0) for rule in choose_rules()},
        findings=(),
    )


def ordered(tally: Tally) -> list[Finding]:
    return sorted(tally.findings.values(), key=lambda f: (f.case_number, f.failure.signature))


def _listing(number: int, finding: Finding, tally: Tally) -> Listing:
    failure = finding.failure
    return Listing(
        id=f"{number:03}",
        relation=failure.relation,
        path=f"findings/{number:03}-{failure.relation}",
        kind=failure.kind,
        reason=failure.reason,
        first_case=finding.case_number,
        cases=tally.sightings[failure.signature] or 1,  # Its case may not have finished.
    )
