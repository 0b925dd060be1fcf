"""What a check found, and its table."""

from collections.abc import Sequence
from dataclasses import dataclass

from planner.ir.target import ErrorKind


@dataclass(frozen=True, slots=True)
class QueryCheck:
    """`metric` is None where answers must be exact. `observed` is then a relative difference."""

    query: str
    metric: ErrorKind | None
    bound: float
    failure_probability: float
    """Of one value."""
    observed: float = 0.0
    evaluations: int = 0
    failed: int = 0
    """Evaluations that are an error on both sides."""
    compared: int = 0
    rounded: int = 0
    """Of the values compared, those that differ by no more than rounding."""
    beyond: int = 0
    """Of the values compared, those past the bound. With δ > 0, a few may be."""
    undecided: int = 0
    """Differences that no bound covers: ties, rounding at a jump, and series that a top-k sketch
    leaves out. They are not in `compared`."""
    breach: str | None = None
    """An account of the first."""
    notes: tuple[str, ...] = ()

    @property
    def breached(self) -> bool:
        return self.breach is not None


def spell_checks(checks: Sequence[QueryCheck]) -> str:
    """Each query's observed error beside its bound, then the breaches and the notes."""
    rows = [("query", "values", "observed error", "bound", "verdict"), *map(_row, checks)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    remarks = [
        _shown(f"{check.query}: {remark}")
        for check in checks
        for remark in (check.breach, *check.notes)
        if remark
    ]
    return "\n".join([*lines, "", *remarks] if remarks else lines)


def _row(check: QueryCheck) -> tuple[str, ...]:
    bound = f"{check.metric} {check.bound:.3g}" if check.metric else "exact"
    bound += f", δ = {check.failure_probability:.3g}" if check.failure_probability else ""
    verdict = "BREACH" if check.breached else "ok" if check.compared else "nothing compared"
    details = [
        f"{count:,} {what}"
        for count, what in (
            (check.beyond, "past the bound"),
            (check.rounded, "within rounding"),
            (check.undecided, "undecided"),
            (check.failed, f"of {check.evaluations:,} evaluations failed on both sides"),
        )
        if count
    ]
    if not (check.compared or check.breached or details):
        details = ["every answer is empty" if check.evaluations else "not due in this period"]
    verdict += f" ({', '.join(details)})" if details else ""
    observed = f"{check.observed:.3g}" if check.compared else "-"
    return _shown(check.query), f"{check.compared:,}", observed, bound, verdict


def _shown(text: str) -> str:
    return text if text.isprintable() else ascii(text)
