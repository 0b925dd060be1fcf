"""What caught each mutant: the document, and its text."""

from enum import StrEnum
from pathlib import Path

from fuzz.findings.record import Record, json_text, read_versioned
from planner.report.plain import columns, counted, one_line, printable

FORMAT = "planner-fuzz-mutants/v1"
_TOTALS = ("caught", "caught_by_campaign", "caught_by_snapshots", "survived")


class Method(Record):
    """How each mutant is tried. Scores are comparable only where this is the same."""

    seed: int
    time_budget: float
    cases: int | None
    relations: tuple[str, ...]
    aimed: bool
    corpus: bool
    snapshots: bool
    source: str
    """A digest of the unmutated source."""


class Reach(StrEnum):
    REACHED = "reached"
    NEVER = "never"
    ON_IMPORT = "on_import"
    """The line is outside any function, so no probe can tell whether its value was used."""


class Hunt(Record):
    """A mutant's campaign."""

    finding: str | None
    """The headline of the first that the unmutated source does not have."""
    seconds: float
    checks: int
    reach: Reach
    ignored: int
    """Failures that the unmutated source has too."""


class Score(Record):
    kind: str
    file: str
    line_number: int
    diff: str
    caught: bool
    campaign: Hunt
    snapshots: str | None
    """The first test that failed."""

    @property
    def verdict(self) -> str:
        hunt, catchers = self.campaign, []
        if hunt.finding:
            catchers.append(
                f"the campaign after {hunt.seconds:.0f} s ({one_line(hunt.finding, 120)})"
            )
        if self.snapshots:
            catchers.append(f"the snapshots ({self.snapshots})")
        verdict = f"caught by {' and '.join(catchers)}" if catchers else "survived"
        if hunt.finding:
            return verdict
        reach = {
            Reach.REACHED: "reached its line",
            Reach.NEVER: "never reached its line",
            Reach.ON_IMPORT: "ran its line on import",
        }[hunt.reach]
        return f"{verdict}; the campaign {reach}, in {counted(hunt.checks, 'check')}"

    @property
    def headline(self) -> str:
        return f"{self.file}:{self.line_number}, {self.kind}: {self.verdict}"


class Scores(Record):
    method: Method
    mutants: tuple[Score, ...]

    @staticmethod
    def read(file: Path) -> "Scores":
        stored = read_versioned(file, FORMAT)
        return Scores.from_document({k: v for k, v in stored.items() if k not in _TOTALS}, file)

    def totals(self) -> dict[str, int]:
        caught = sum(score.caught for score in self.mutants)
        by_campaign = sum(bool(score.campaign.finding) for score in self.mutants)
        by_snapshots = sum(bool(score.snapshots) for score in self.mutants)
        counts = caught, by_campaign, by_snapshots, len(self.mutants) - caught
        return dict(zip(_TOTALS, counts, strict=True))

    def as_json(self) -> str:
        return json_text({"format": FORMAT} | self.totals() | self.model_dump())

    def as_text(self) -> str:
        lines = []
        for number, score in enumerate(self.mutants, 1):
            diff = (f"    {line}".rstrip() for line in score.diff.splitlines())
            lines += [f"{number}. {score.headline}", *diff, ""]
        caught, by_campaign, by_snapshots, survived = self.totals().values()
        unreached = sum(not s.caught and s.campaign.reach is Reach.NEVER for s in self.mutants)
        kind = "aimed at the changed line" if self.method.aimed else "not aimed"
        rows = [
            (f"Caught by a campaign of at most {self.method.time_budget:g} s, {kind}", by_campaign),
            ("Caught by the snapshots", by_snapshots if self.method.snapshots else "not run"),
            ("Survived, on a line that ran", survived - unreached),
            ("Survived, on a line that was never reached", unreached),
        ]
        lines += [
            f"Seed {self.method.seed}: caught {caught} of {counted(len(self.mutants), 'mutant')}.",
            *(f"  {row}" for row in columns([(what, str(n)) for what, n in rows], right=(1,))),
        ]
        if ignored := sum(score.campaign.ignored for score in self.mutants):
            lines.append(
                f"Not counted: {counted(ignored, 'failure')} that the source has unmutated."
            )
        return "".join(f"{printable(line)}\n" for line in lines)
