"""What reading has to report, gathered as it goes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from planner.errors import InputError
from planner.importers.node import Node, hint
from planner.importers.problems import UnsupportedError
from planner.importers.settings import Declared
from planner.ir.workload import Assumption, Origin, Provenance, SkippedQuery, Unread, UnreadKind

FILE_SKIPPED = " (file skipped)"
"""How the warning about a file that could not be read ends."""

_MOST_HINTS = 20
"""Each is a search through every name that the queries read."""


class NotQuery(StrEnum):
    HIDDEN = "hidden"
    EMPTY = "empty"
    OTHER_LANGUAGE = "other_language"
    OTHER_STATEMENT = "other_statement"


@dataclass(slots=True)
class Notes:
    strict: bool = False
    skipped: list[SkippedQuery] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    not_queries: Counter[NotQuery] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    assumed: dict[str, set[str]] = field(default_factory=dict)

    def assume(self, facts: str, subject: str) -> None:
        self.assumed.setdefault(facts, set()).add(subject)

    def warn(self, problem: InputError) -> None:
        self.warnings.append(str(problem))

    def warn_of_unread(self, sources: Sequence[str], meant: Collection[str]) -> None:
        """Facts may cover more than these queries read, so only a near miss is reported."""
        for name in sources[:_MOST_HINTS]:
            if fix := hint(name, sorted(meant), cutoff=0.85):
                self.warnings.append(f"no query reads the source `{name}`{fix}")

    def skip_file(self, problem: InputError, text: str = "") -> None:
        """Leave out a file that was found by searching, and not asked for by name."""
        if self.strict:
            raise problem
        self.warnings.append(f"{problem}{FILE_SKIPPED}")
        valid = isinstance(problem, UnsupportedError)
        kind = UnreadKind.UNSUPPORTED if valid else UnreadKind.INVALID
        origin = Origin(problem.file or "", problem.line)
        self.unread.append(Unread(origin, kind, problem.cause, text))

    def would_not_load(self, fault: InputError) -> None:
        """The file's queries are planned, but the pull-request check must know."""
        origin = Origin(fault.file or "", fault.line)
        self.unread.append(Unread(origin, UnreadKind.INVALID, fault.cause))

    def pass_over(self, origin: Origin, text: str, reason: str = "it is another tool's") -> None:
        """Another tool's file may have queries of its own, as an autoscaler's does."""
        self.unread.append(Unread(origin, UnreadKind.FOREIGN, reason, text))

    def skip_statement(self, problem: InputError) -> None:
        if self.strict:
            raise problem
        self.warnings.append(f"{problem} (statement skipped)")

    def provenance(self, declared: Declared) -> Provenance:
        return Provenance(
            tuple(self.skipped),
            {kind.value: count for kind, count in sorted(self.not_queries.items()) if count},
            tuple(dict.fromkeys(self.warnings)),
            tuple(
                Assumption(facts, tuple(sorted(subjects)))
                for facts, subjects in sorted(self.assumed.items())
            ),
            declared,
            tuple(dict.fromkeys(self.unread)),
        )


def text_of(*roots: Node) -> str:
    return "\n".join(text for root in roots for text in root.texts())
