"""What some cases came to. Tallies add up in any order, so workers and shards cannot matter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fuzz.campaign.checks import Status
from fuzz.campaign.messages import Result
from fuzz.findings.finding import Finding, Signature


@dataclass(frozen=True, slots=True)
class Tally:
    cases: int = 0
    statuses: Counter[tuple[str, Status]] = field(default_factory=Counter)
    """Checks, by relation and status."""
    inconclusive: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Checks, by relation and reason."""
    fired: Counter[str] = field(default_factory=Counter)
    selected: Counter[str] = field(default_factory=Counter)
    sightings: Counter[Signature] = field(default_factory=Counter)
    """These three count cases."""
    findings: Mapping[Signature, Finding] = field(default_factory=dict)
    compared: Counter[str] = field(default_factory=Counter)
    nonempty: Counter[str] = field(default_factory=Counter)
    """These two count results, by relation."""
    engines: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Checks, by the engine that they asked for and why it was absent, if it was."""
    draws: Counter[str] = field(default_factory=Counter)
    """By generator."""
    reached: frozenset[str] = frozenset()

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.cases + other.cases,
            self.statuses + other.statuses,
            self.inconclusive + other.inconclusive,
            self.fired + other.fired,
            self.selected + other.selected,
            self.sightings + other.sightings,
            earliest([*self.findings.values(), *other.findings.values()]),
            self.compared + other.compared,
            self.nonempty + other.nonempty,
            self.engines + other.engines,
            self.draws + other.draws,
            self.reached | other.reached,
        )


def earliest(findings: Iterable[Finding]) -> dict[Signature, Finding]:
    """For each signature, the finding of the first case, shrunk if it has been."""
    kept: dict[Signature, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.case_number, not finding.shrunk)):
        kept.setdefault(finding.failure.signature, finding)
    return kept


def case_tally(result: Result) -> Tally:
    checks, found = result.checks, earliest(result.findings)
    return Tally(
        1,
        Counter((check.relation, check.status) for check in checks if check.status),
        Counter((c.relation, c.reason) for c in checks if c.status is Status.INCONCLUSIVE),
        Counter({rule for check in checks for rule in check.rules_fired}),
        Counter({rule for check in checks for rule in check.rules_selected}),
        Counter(found.keys()),
        found,
        sum((Counter({check.relation: check.compared}) for check in checks), Counter()),
        sum((Counter({check.relation: check.nonempty}) for check in checks), Counter()),
        Counter(asked for check in checks for asked in check.engines.items()),
        Counter(tried.draw.generator for tried in result.tried),
        frozenset(feature for tried in result.tried for feature in tried.reached),
    )
