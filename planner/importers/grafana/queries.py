"""A dashboard's queries, each with its step and how often it really runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from planner.errors import InputError
from planner.frontend import QueryError, Refusal
from planner.frontend.refusal import quoting
from planner.frontend.sql.dialects import Dialect
from planner.importers.drafts import Batch, Draft, Language
from planner.importers.grafana.datasources import datasource_name, language_of, sql_plugin
from planner.importers.grafana.expressions import alert_inputs, expression_inputs
from planner.importers.grafana.filters import saved_filters
from planner.importers.grafana.interpolation import Interpolated, interpolate
from planner.importers.grafana.macros import Clock
from planner.importers.grafana.model import Panel, PanelTarget
from planner.importers.grafana.repeats import Copy, Repeater, as_one, repeats_of
from planner.importers.grafana.schemas import read_dashboard
from planner.importers.grafana.side_queries import side_queries
from planner.importers.grafana.sql_interpolation import interpolate_sql
from planner.importers.grafana.sql_template import sql_template
from planner.importers.grafana.ties import Ties, borrowers
from planner.importers.grafana.time_settings import (
    dashboard_time,
    panel_steps,
    panel_time,
    refresh_of,
    sql_step,
)
from planner.importers.grafana.timing import Steps, TimeRange, interval_of
from planner.importers.grafana.variables import REFERENCE, Reference, Variables
from planner.importers.node import Node
from planner.importers.notes import Notes, NotQuery
from planner.importers.options import QueryOptions
from planner.importers.settings import DashboardUse, Declared, dashboard_use_of
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.template import Template
from planner.ir.workload import Role, Tie, Zoom


def dashboard_batch(
    document: Node,
    defaults: QueryOptions,
    bound: Mapping[str, tuple[str, ...]],
    declared: Declared,
    notes: Notes,
    *,
    exported: bool,
) -> Batch:
    use = dashboard_use_of(declared)
    dashboard = read_dashboard(document)
    for panel in dashboard.library_panels:
        cause = "a library panel's queries are not in the file; export it for sharing to add them"
        notes.warn(panel.error(cause))
    if text := side_queries(document):
        notes.pass_over(document.origin, text, "its variables and annotations are not planned")
    time = dashboard_time(dashboard, notes, exported=exported)
    refresh = refresh_of(dashboard.refresh, time, use, notes) or defaults.every
    repeater = Repeater(declared, use.collapsed_share)
    reader = _Reader(time, refresh, defaults, bound, use, notes, exported, repeater)
    borrowed = borrowers(dashboard.panels)
    drafts = [
        draft
        for panel in dashboard.panels
        for draft in reader.drafts(panel, Ties(panel, borrowed.get(panel.id, ())))
    ]

    viewers = f"{use.viewers:g} viewer{'s' * (use.viewers != 1)}"
    habit = f"open {use.open_share:.0%} of the time" if refresh else "loaded once an hour"
    assumptions = [f"{viewers}, {habit}", *reader.guesses]
    if any(panel.collapsed for panel in dashboard.panels):
        assumptions.append(f"collapsed rows and later tabs seen {use.collapsed_share:.0%} as much")
    names = {name for panel in dashboard.panels for name in panel.variables}
    local = not dashboard.uid
    return Batch(dashboard.uid, drafts, local, document.key, assumptions, frozenset(names))


@dataclass(frozen=True, slots=True)
class _Reader:
    time: TimeRange
    refresh: int | None
    defaults: QueryOptions
    bound: Mapping[str, tuple[str, ...]]
    use: DashboardUse
    notes: Notes
    exported: bool
    repeater: Repeater
    guesses: list[str] = field(default_factory=list)

    def drafts(self, panel: Panel, ties: Ties) -> Iterator[Draft]:
        variables = Variables(panel.variables, self.bound, self.time.span, exported=self.exported)
        read = expression_inputs(panel) | alert_inputs(panel)
        for target in panel.targets:
            language = language_of(target, variables, self.defaults.dialect)
            expr = target.spec["expr"]
            if isinstance(language, Dialect):
                expr = target.spec[sql_plugin(target, variables, language).query_key]
            if (target.hidden and target.ref_id not in read) or not panel.asks:
                self.notes.not_queries[NotQuery.HIDDEN] += 1
            elif language is None:
                self.notes.not_queries[NotQuery.OTHER_LANGUAGE] += 1
            elif not expr.text("").strip():
                self.notes.not_queries[NotQuery.EMPTY] += 1
            else:
                yield from self._target(panel, target, expr, language, variables, ties)

    def _target(
        self,
        panel: Panel,
        target: PanelTarget,
        expr: Node,
        language: Language | Dialect,
        variables: Variables,
        ties: Ties,
    ) -> list[Draft]:
        text = expr.text().strip()
        written = Draft(
            f"{panel.id or panel.title}/{target.ref_id or 'A'}",
            text,
            expr.origin,
            self._schedule(panel),
            self.defaults.accuracy,
            title=panel.title or None,
            detail=panel.title,
            role=Role.PANEL,
            span=expr.span,
            language=language,
            ties=frozenset(ties.of(target, text)),
        )
        try:
            with quoting(text):
                return list(self._repeated(written, panel, target, variables))
        except InputError as error:
            code = error.code if isinstance(error, QueryError) else Refusal.SETTING
            return [replace(written, refusal=QueryError(code, error.cause))]

    def _repeated(
        self, written: Draft, panel: Panel, target: PanelTarget, variables: Variables
    ) -> Iterator[Draft]:
        copies = [Copy(variables)]
        if repeats := repeats_of(panel, variables):
            settings = _variables_in_settings(panel, target)
            if any(repeat.variable in settings for repeat in repeats):
                written = replace(written, ties=written.ties | {Tie.REPEAT})
            probe = replace(self, guesses=[])
            shared = next(probe._compared(written, panel, target, as_one(repeats, variables)))
            copies = self.repeater.copies(repeats, variables, shared, settings)
        for copy in copies:
            self.guesses.extend(copy.assumptions)
            schedule = replace(written.schedule, activity=written.schedule.activity * copy.runs)
            draft = replace(written, name=written.name + copy.suffix, schedule=schedule)
            yield from self._compared(draft, panel, target, copy.variables)

    def _compared(
        self, draft: Draft, panel: Panel, target: PanelTarget, variables: Variables
    ) -> Iterator[Draft]:
        """A time comparison asks again, for a range that lies further back."""
        time = panel_time(self.time, panel.options, variables)
        back = panel.options["timeCompare"].text("")
        if not back or target.spec["timeRangeCompare"].value == "false":
            yield from self._requests(draft, panel, target, variables, time)
            return
        draft = replace(draft, ties=draft.ties | {Tie.COMPARISON})
        yield from self._requests(draft, panel, target, variables, time)
        shift = time.span if back == "__previousPeriod" else interval_of(back)
        earlier = replace(time, offset=time.offset + shift)
        draft = replace(draft, name=f"{draft.name}-compare")
        yield from self._requests(draft, panel, target, variables, earlier)

    def _requests(
        self, draft: Draft, panel: Panel, target: PanelTarget, variables: Variables, time: TimeRange
    ) -> list[Draft]:
        if isinstance(draft.language, Dialect):
            filled, template = self._sql(
                draft.text, draft.language, time, panel.options, target, variables
            )
            draft = replace(draft, template=template)
        else:
            steps = panel_steps(time.span, panel.options, target.spec, variables, self.use)
            filled = interpolate(draft.text, replace(variables, built_in=steps.variables))
            draft = replace(draft, zoom=_zoom(draft.text, variables, steps, time))
        for name, value in filled.guesses.items():
            self.guesses.append(f"${name} has no saved value, and is taken as `{value}`")

        instant = replace(
            draft,
            text=filled.text,
            parameters=filled.parameters,
            datasource=datasource_name(target, variables, self.defaults.datasource),
            filled=tuple(sorted(filled.replaced)),
        )
        if isinstance(draft.language, Dialect):
            return [instant]
        filters = saved_filters(target, variables, self.defaults.datasource)
        instant = replace(instant, offset=time.offset, filters=filters)
        evaluation = RangeEvaluation(time.span, steps.step)
        ranged = replace(instant, schedule=replace(draft.schedule, range=evaluation))
        if not target.spec["instant"].is_true():
            return [ranged]
        if target.spec["range"].is_true():
            return [ranged, replace(instant, name=f"{draft.name}-instant")]
        return [instant]

    def _sql(
        self,
        query: str,
        dialect: Dialect,
        time: TimeRange,
        options: Node,
        target: PanelTarget,
        variables: Variables,
    ) -> tuple[Interpolated, Template | None]:
        step = sql_step(time.span, options, dialect, variables, self.use)
        known = replace(variables, built_in=Steps(time.span, step, step).variables)
        plugin = sql_plugin(target, variables, dialect)
        given = query, plugin, target.spec, known, Clock(dialect, time, step)
        filled = interpolate_sql(*given)
        return filled, sql_template(*given) if dialect is Dialect.CLICKHOUSE else None

    def _schedule(self, panel: Panel) -> Schedule:
        activity = self.use.viewers * (self.use.collapsed_share if panel.collapsed else 1.0)
        if not self.refresh:
            return Schedule(activity=activity)
        return Schedule(self.refresh, self.defaults.phase, activity=activity * self.use.open_share)


def _variables_in_settings(panel: Panel, target: PanelTarget) -> set[str]:
    options = (panel.options[key] for key in ("interval", "timeFrom", "timeShift"))
    texts = [
        target.datasource.uid,
        *(node.text("") for node in (*options, target.spec["interval"])),
    ]
    return {Reference.of(match).name for text in texts for match in REFERENCE.finditer(text)}


def _zoom(query: str, variables: Variables, steps: Steps, time: TimeRange) -> Zoom:
    kept = {name: f"${{{name}}}" for name in Zoom.VARIABLES}
    filled = interpolate(query, replace(variables, built_in=steps.variables | kept))
    return Zoom(filled.text, filled.parameters, steps.step, steps.rate_interval, time.relative)
