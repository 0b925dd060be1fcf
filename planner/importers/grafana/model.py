"""The parts of a dashboard that decide its queries, whichever schema held them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from planner.importers.node import Node

ALL = "$__all"
_WITHOUT_DATA = ("text", "dashlist", "alertlist", "annolist", "news")


@dataclass(frozen=True, slots=True)
class Datasource:
    """A reference, either part of which may be missing. The uid may be a name or a variable."""

    uid: str = ""
    plugin: str = ""

    @property
    def is_expression(self) -> bool:
        return "__expr__" in (self.uid, self.plugin) or self.uid == "-100"


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    kind: str
    """As the classic schema names it: query, custom, constant and so on. Or an export's `input`."""
    spec: Node
    scope: str = ""
    """The tab or row that declares it, where the dashboard itself does not."""
    plugin: str = ""
    """For a datasource variable, the type of its datasources."""
    datasource: Datasource = Datasource()
    """For an ad hoc variable, the one whose queries it filters."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """A panel, row or tab that is shown once for each selected value of a variable."""

    variable: str
    tabs: bool = False


@dataclass(frozen=True, slots=True)
class PanelTarget:
    ref_id: str
    spec: Node
    datasource: Datasource
    hidden: bool


@dataclass(frozen=True, slots=True)
class Panel:
    id: str
    title: str
    options: Node
    """What holds `interval`, `maxDataPoints`, `timeFrom`, `timeShift` and `timeCompare`."""
    targets: Sequence[PanelTarget]
    collapsed: bool
    variables: Mapping[str, Variable]
    display: Sequence[Node]
    """The settings that may refer to a series by its name."""
    repeats: Sequence[Repeat] = ()
    """Those of the rows and tabs around it, and then its own."""
    alert: Node | None = None
    plugin: str = ""

    @property
    def asks(self) -> bool:
        """One that was changed to a kind with no data keeps its targets, but never runs them."""
        return self.plugin not in _WITHOUT_DATA


@dataclass(frozen=True, slots=True)
class Dashboard:
    uid: str
    refresh: Node
    time: Node
    now_delay: Node
    panels: Sequence[Panel]
    library_panels: Sequence[Node]
    """Panels that are defined elsewhere, so that their queries are not known."""
