"""Queries as their files give them, before they have unique ids and expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from hashlib import blake2b

from planner.frontend import QueryError
from planner.frontend.promql import evaluation_durations
from planner.frontend.sql.dialects import Dialect
from planner.ir.schedule import Schedule
from planner.ir.selection import Matcher, Parameter
from planner.ir.target import Target
from planner.ir.template import Template
from planner.ir.time import format_duration
from planner.ir.workload import Origin, Recording, Role, Tie, Usage, Zoom


class Language(StrEnum):
    """Of a query on metrics."""

    PROMQL = "promql"
    METRICSQL = "metricsql"
    EITHER = "either"  # an imported query, whose file does not say


@dataclass(frozen=True, slots=True)
class Draft:
    name: str
    """Its id within its batch."""
    text: str
    origin: Origin
    schedule: Schedule = Schedule()  # noqa: RUF009 (it is frozen)
    target: Target | None = None
    datasource: str = ""
    offset: int = 0
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    """Their `dashboard` is the part that follows the batch's name."""
    title: str | None = None
    recording: Recording | None = None
    refusal: QueryError | None = None
    named: bool = False
    """Whether the user chose the id, so that choosing it twice is an error."""
    detail: str = ""
    """What else tells it from a draft of the same name and text."""
    language: Language | Dialect = Language.EITHER
    local: bool = False
    """Whether the name means something only within its file."""
    role: Role = Role.QUERY
    span: tuple[int, int] | None = None
    filled: tuple[str, ...] = ()
    ties: frozenset[Tie] = frozenset()
    scope_keys: tuple[str, ...] = ()
    scope: str = ""
    """With `scope_keys`, it shares only within this. Importers give the part after the batch."""
    zoom: Zoom | None = None
    filters: tuple[Matcher, ...] = ()
    """What its dashboard adds to each of its selectors."""
    template: Template | None = None
    embedded: bool = False

    def usage(self, *, promql: bool) -> Usage:
        recording = self.recording and replace(
            self.recording, offset=self.offset, datasource=self.datasource
        )
        return Usage(
            self.role,
            recording,
            self.span,
            self.filled + (evaluation_durations(self.text) if promql else ()),
            bool(self.offset),
            promql,
            self.ties,
            scope_keys=self.scope_keys,
            zoom=self.zoom and replace(self.zoom, parameters=self.parameters),
            template=self.template,
            embedded=self.embedded,
        )

    @property
    def settings(self) -> str:
        parts = [f"datasource {self.datasource}"] if self.datasource else []
        parts += [f"offset {format_duration(self.offset)}"] if self.offset else []
        parts += [f"kept apart by {' and '.join(self.scope_keys)}"] if self.scope_keys else []
        parts += [f"filtered by {matcher}" for matcher in self.filters]
        everything = sorted(name for name, each in self.parameters.items() if each.selects_all)
        return ", ".join(parts + [f"${name} is All" for name in everything if name in self.text])


@dataclass(frozen=True, slots=True)
class Batch:
    """A rule group or a dashboard: queries that are evaluated together, and with no others."""

    name: str
    drafts: Sequence[Draft]
    local: bool
    """Whether the name means something only within its file."""
    resource: str = ""
    """What else tells it from a batch of the same name, such as the resource that holds it."""
    assumptions: Sequence[str] = ()
    variables: frozenset[str] = frozenset()
    """The names that a dashboard declares."""


def fingerprint(*texts: str) -> str:
    """A short hash that layout and order do not change."""
    joined = "\0".join(sorted("".join(text.split()) for text in texts))
    return blake2b(joined.encode(), digest_size=4).hexdigest()
