"""A workload, as the planner takes it: lowered queries, resolved facts and a deployment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import ClassVar

from planner.ir.deployment import Deployment
from planner.ir.expr import Expr
from planner.ir.facts import Facts
from planner.ir.schedule import Schedule
from planner.ir.selection import Parameter
from planner.ir.target import Target
from planner.ir.template import Template


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    line: int | None = None


UNNAMED = "query"
"""The name of a statement of a SQL file that gives it none. A hash tells several apart."""


def is_unnamed(query_id: str) -> bool:
    return re.search(rf"#{UNNAMED}(~|$)", query_id) is not None


def placed(query_id: str, origin: Origin | None) -> str:
    """An id for a person to read, with its file and line if it has no name to be found by.

    >>> placed("a.sql#query~6978d2b0", Origin("sql/a.sql", 7)), placed("p99", Origin("w.yaml", 7))
    ('a.sql#query~6978d2b0 (sql/a.sql:7)', 'p99')
    """
    if origin and origin.line and is_unnamed(query_id):
        return f"{query_id} ({origin.file}:{origin.line})"
    return query_id


class Role(StrEnum):
    QUERY = "query"  # of a workload file or a SQL file
    PANEL = "panel"
    ALERT = "alert"
    RECORDING_RULE = "recording rule"


@dataclass(frozen=True, slots=True)
class Recording:
    """Where a recording rule writes."""

    metric: str
    labels: Mapping[str, str]
    offset: int = 0
    """How long before an evaluation its samples lie: the group's `query_offset`."""
    datasource: str = ""
    limit: int = 0
    """With more series than this, an evaluation fails and writes nothing. 0 is no limit."""


class Tie(Enum):
    """What else in a dashboard depends on a panel's query as it is written."""

    ALERT = auto()  # Grafana's own, which older versions keep in the panel
    FILTER = auto()  # an ad hoc variable, which may put any label into any selector
    SERIES_NAME = auto()  # a setting for the series that Grafana names after the query
    COMBINED = auto()  # an expression or a transformation that joins its result to another target's
    EXEMPLARS = auto()  # its exemplars, which Grafana asks for by the same text
    COMPARISON = auto()  # a time comparison, which runs the same text further back
    REPEAT = auto()  # copies of its panel that run it on other datasources, or at other steps


@dataclass(frozen=True, slots=True)
class Zoom:
    """What follows a panel's time range, with its values at the saved range."""

    VARIABLES: ClassVar = ("__interval", "__rate_interval")

    text: str
    """The query, with `${__interval}` and `${__rate_interval}` still to be filled in."""
    parameters: Mapping[str, Parameter]
    step: int
    rate_interval: int
    relative: bool
    """Whether the saved range moves with the clock."""


@dataclass(frozen=True, slots=True)
class Usage:
    """How a query stands in its file, which decides whether other text may take its place."""

    role: Role = Role.QUERY
    recording: Recording | None = None
    span: tuple[int, int] | None = None
    """Where its scalar or statement starts and ends, in characters after any byte-order mark."""
    filled: tuple[str, ...] = ()
    """The dashboard variables, `step()` and `range()` that act on it, and that its expression no
    longer shows."""
    shifted: bool = False
    """Whether its expression has an offset that its text does not."""
    promql: bool = True
    ties: frozenset[Tie] = frozenset()
    scope_keys: tuple[str, ...] = ()
    """The keys of a rule, its group or its file that may change what it reads or writes."""
    zoom: Zoom | None = None
    template: Template | None = None
    """Of a ClickHouse panel."""
    embedded: bool = False
    """Whether it is the SELECT of an INSERT or a CREATE."""

    @property
    def alerts(self) -> bool:
        return self.role is Role.ALERT or Tie.ALERT in self.ties


@dataclass(frozen=True, slots=True)
class SqlSource:
    """What it takes, besides its text and its tables, to lower a SQL query again."""

    dialect: str
    views: tuple[tuple[str, str], ...] = ()
    offset: int = 0
    datasource: str = ""
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True, slots=True)
class Query:
    id: str
    text: str
    expr: Expr
    schedule: Schedule
    target: Target | None = None
    origin: Origin | None = None
    title: str | None = None
    """What its owner calls it, where the id does not say: a panel's title."""
    settings: str = field(default="", compare=False)
    """What else its files say of it, beyond its text, such as a datasource. Only for reports."""
    usage: Usage = field(default=Usage(), compare=False)
    sql: SqlSource | None = field(default=None, compare=False)
    """Plans that the first release stored have none."""


@dataclass(frozen=True, slots=True)
class SkippedQuery:
    id: str
    text: str
    reason_code: str
    reason: str
    origin: Origin | None = None
    usage: Usage = field(default=Usage(), compare=False)


class UnreadKind(StrEnum):
    INVALID = "invalid"  # its own tool would refuse it
    UNSUPPORTED = "unsupported"  # it may be valid: a template, or a form that is not read
    FOREIGN = "foreign"  # another tool's, passed over with no warning


@dataclass(frozen=True, slots=True)
class Unread:
    """A file, or a resource in one, whose queries are not known."""

    origin: Origin
    kind: UnreadKind
    reason: str
    text: str = field(default="", repr=False, compare=False)
    """To search for the names of metrics. It may hold secrets, so it is never shown or stored."""


@dataclass(frozen=True, slots=True)
class Assumption:
    """Facts that no file gave, and the metrics (or dashboards) that they were assumed for."""

    facts: str
    subjects: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Provenance:
    """What reading the files left behind. What is `skipped` or `unread` still runs."""

    skipped: tuple[SkippedQuery, ...] = ()
    not_queries: Mapping[str, int] = field(default_factory=dict)
    """Counts, by kind, of targets that are hidden, empty or in another language."""
    warnings: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    declared: Mapping[str, object] = field(default_factory=dict)
    """The facts and settings that files gave, as JSON, without the planner's defaults."""
    unread: tuple[Unread, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Workload:
    queries: tuple[Query, ...]
    facts: Facts = field(default_factory=Facts)
    deployment: Deployment = field(default_factory=Deployment)
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        count, skipped = len(self.queries), len(self.provenance.skipped)
        ids = [f"{query.id:.60}" for query in self.queries[:3]] + ["..."] * (count > 3)
        queries = f"{count:,} {'query' if count == 1 else 'queries'} ({', '.join(ids)})"
        return f"<Workload of {queries}{f', {skipped:,} skipped' if skipped else ''}>"

    @property
    def written(self) -> list[Query | SkippedQuery]:
        """Every query that the files hold, planned or not."""
        return [*self.queries, *self.provenance.skipped]

    @property
    def names(self) -> dict[str, str]:
        """What a message calls each query, by its id."""
        return {query.id: placed(query.id, query.origin) for query in self.written}
