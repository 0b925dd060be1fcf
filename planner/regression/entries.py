"""A stored query, with what its id and text say of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from planner.analysis.selections import selections_in
from planner.errors import InputError
from planner.frontend import QueryError, promql
from planner.importers.durations import parse_duration
from planner.importers.mentions import names_in
from planner.importers.settings import selector_matchers
from planner.ir.expr import Expr
from planner.ir.schedule import ONCE, RangeEvaluation, Schedule
from planner.ir.selection import Parameter, Selection
from planner.ir.workload import Recording
from planner.regression.snapshot import StoredQuery, StoredSummary, knows_writes

QUOTED = r'"(?:[^"\\]|\\.)*"'
_ID = re.compile(
    rf"(?P<place>.*?)(?P<name>[^/{{~]*)(?P<labels>\{{(?:{QUOTED}|[^\"}}])*\}})?(?:~[^/]*)?",
    re.DOTALL,
)
_SCHEDULE = re.compile(
    r"(?:every (?P<every>\w+)|once|(?P<rate>\S+) a second)(?:, phase \w+)?"
    rf"(?:, range (?P<span>\w+) by (?P<step>\w+))?(?:, group (?P<group>{QUOTED}))?"
    r"(?:, activity (?P<activity>[^,]+))?"
)


@dataclass(frozen=True, eq=False)
class Entry:
    """Its text is parsed by today's planner, whichever one wrote the snapshot."""

    case: str
    id: str
    query: StoredQuery
    summary: StoredSummary
    marked: bool
    """Whether its snapshot says which rules record."""

    @property
    def cost(self) -> float | None:
        return self.query["baseline_cost_per_second"]

    @property
    def share(self) -> float | None:
        """Of the plan's cost."""
        return self.query.get("cost_per_second")

    @property
    def file(self) -> str | None:
        """Known for a query from outside the corpus."""
        return self.summary.get("files", {}).get(self.id)

    @property
    def reads(self) -> list[str]:
        """Its metrics or tables."""
        stored = self.query.get("reads")
        return sorted({s.metric or "" for s in self.selections}) if stored is None else stored

    @property
    def shown(self) -> str:
        return located(self.id, self.file)

    @cached_property
    def text(self) -> str:
        return " ".join(self.query["text"].split())

    @cached_property
    def names(self) -> frozenset[str]:
        """Every word that could be a metric or a label, whether or not the text parses."""
        return names_in(self.query["text"])

    @cached_property
    def _id_parts(self) -> Mapping[str, str]:
        parts = _ID.fullmatch(self.id)
        return parts.groupdict("") if parts else {"place": "", "name": self.id, "labels": ""}

    @property
    def name(self) -> str:
        """A rule's name and labels, a panel's title and target, or a query's own id."""
        return (self.query["title"] or "") + self._id_parts["name"] + self._id_parts["labels"]

    @cached_property
    def place(self) -> str:
        """Its rule group or dashboard, or else its case."""
        parts = _SCHEDULE.match(self.query["schedule"] or "")
        return (parts and parts["group"]) or self._id_parts["place"] or self.case

    @property
    def is_rule(self) -> bool:
        return "#" in self._id_parts["place"] and self.query["title"] is None

    @cached_property
    def datasource(self) -> str:
        found = re.match(r"datasource (.*?)(?:, |$)", self.query["settings"])
        return found[1] if found else ""

    @cached_property
    def recording(self) -> Recording | None:
        if writes := self.query.get("writes"):
            return Recording(writes["metric"], writes["labels"])
        # The first snapshots do not say which rules record. An alert's name stands in harmlessly,
        # since no query reads it.
        name, labels = self._id_parts["name"], self._id_parts["labels"]
        if self.marked or not self.is_rule or name in self.names:
            return None
        try:
            static = selector_matchers(labels) if labels else frozenset()
        except InputError:
            return None
        return Recording(name, {matcher.label: matcher.value for matcher in static})

    @cached_property
    def expr(self) -> Expr | None:
        """None for SQL, and for text that cannot be parsed."""
        text, settings = self.query["text"], self.query["settings"]
        parameters = {
            name: Parameter(self.place, name, f"${name} is All" in settings)
            for name in re.findall(r"\$\{([^${}]+)\}", text if not self.is_rule else "")
        }
        for metricsql in (False, True):
            try:
                return promql.lower(
                    text, datasource=self.datasource, parameters=parameters, metricsql=metricsql
                )
            except QueryError:
                continue
        return None

    @cached_property
    def selections(self) -> frozenset[Selection]:
        return frozenset(selections_in(self.expr) if self.expr else ())

    @cached_property
    def schedule(self) -> Schedule | None:
        """As much of it as a baseline's price depends on."""
        if (parts := _SCHEDULE.match(self.query["schedule"] or "")) is None:
            return None
        try:
            every, span, step = (
                parse_duration(parts[key]) if parts[key] else 0 for key in ("every", "span", "step")
            )
            rate, activity = float(parts["rate"] or ONCE), float(parts["activity"] or 1)
        except ValueError:
            return None
        steps = RangeEvaluation(span, step) if step else None
        return Schedule(every or None, rate=rate, range=steps, activity=activity)


def located(query: str, file: str | None) -> str:
    """The id after its file's path, which replaces the one from the case in a rule's id."""
    if file is None:
        return query
    _, found, within = query.partition(f"{PurePosixPath(file).name}#")
    return f"{file}#{within if found else query}"


def entries_of(case: str, summary: StoredSummary | None) -> list[Entry]:
    if summary is None:
        return []
    queries, marked = summary["queries"], knows_writes(summary)
    return [Entry(case, name, queries[name], summary, marked) for name in sorted(queries)]
