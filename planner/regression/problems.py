"""What a diff has to say of single queries and files, besides their costs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

Quote = Callable[[str], str]
"""How a format keeps a user's text as text."""


class ProblemKind(StrEnum):
    METRIC_NOT_WRITTEN = "metric_not_written"
    SERIES_NOT_WRITTEN = "series_not_written"
    LABEL_NOT_WRITTEN = "label_not_written"
    INVALID_QUERY = "invalid_query"
    INVALID_FILE = "invalid_file"
    MAY_STILL_BE_READ = "may_still_be_read"
    UNSUPPORTED_QUERY = "unsupported_query"
    UNSUPPORTED_FILE = "unsupported_file"
    NEEDS_MEASURING = "needs_measuring"


_ELSEWHERE = "If something else writes it, say so in a workload file: {declaration}"
_JOINS_ON_ALL = "{subject} joins on every label of {metric}, and {rule} now writes only some"
_FAILURES: Mapping[ProblemKind, tuple[str, str]] = {
    ProblemKind.METRIC_NOT_WRITTEN: (
        "{subject} reads {metric}, which nothing writes now",
        f"Keep the rule, or change or remove its readers too. {_ELSEWHERE}",
    ),
    ProblemKind.SERIES_NOT_WRITTEN: (
        "{subject} reads {selector}, which no rule writes now",
        f"Keep the rule and its labels, or change its readers too. {_ELSEWHERE}",
    ),
    ProblemKind.LABEL_NOT_WRITTEN: (
        "{subject} needs the label {label} of {metric}, which {rule} no longer writes",
        f"Keep the label, or change its readers too. {_ELSEWHERE}",
    ),
    ProblemKind.INVALID_QUERY: ("{subject} is invalid: {reason}", "Correct the query"),
    ProblemKind.INVALID_FILE: (
        "{subject} is invalid: {reason}",
        "Correct the file, or `exclude` it if it is not meant to be loaded",
    ),
}
_WARNINGS: Mapping[ProblemKind, tuple[str, str]] = {
    ProblemKind.MAY_STILL_BE_READ: (
        "{subject} may read {metric}, which nothing writes now",
        "Check that it does not need it",
    ),
    ProblemKind.UNSUPPORTED_QUERY: (
        "{subject} is not priced: {reason}",
        "Review its cost yourself",
    ),
    ProblemKind.UNSUPPORTED_FILE: ("{subject} is not read: {reason}", "Review its cost yourself"),
    ProblemKind.NEEDS_MEASURING: (
        "{subject} reads {selector}, whose size is a guess and needs measuring",
        "Run `planner stats` again, and update the snapshots",
    ),
}


@dataclass(frozen=True, slots=True)
class Problem:
    kind: ProblemKind
    subject: str
    """A query, as the table names it, or a file."""
    details: Mapping[str, str] = field(default_factory=dict)
    """Users' text, by its place in the message."""

    @property
    def fails(self) -> bool:
        return self.kind in _FAILURES

    def cause(self, quote: Quote) -> str:
        renamed = " (its rule now writes {renamed})" if "renamed" in self.details else ""
        unnamed = self.kind is ProblemKind.LABEL_NOT_WRITTEN and "label" not in self.details
        return self._filled(_JOINS_ON_ALL if unnamed else self._texts[0] + renamed, quote)

    def fix(self, quote: Quote) -> str:
        return self._filled(self._texts[1], quote)

    @property
    def _texts(self) -> tuple[str, str]:
        return (_FAILURES if self.fails else _WARNINGS)[self.kind]

    def _filled(self, template: str, quote: Quote) -> str:
        name = self.details.get("metric", "").replace("'", "''")
        declaration = f"sources: {{'{name}': {{written_elsewhere: true}}}}"
        texts = {"subject": self.subject, "declaration": declaration, **self.details}
        return template.format_map({key: quote(text) for key, text in texts.items()})
