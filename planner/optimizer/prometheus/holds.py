"""The queries that must stay as they are written when Prometheus runs the plan, and why."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.frontend.promql import is_promql
from planner.ir.expr import Expr, walk
from planner.ir.time import PanelWindow, format_duration
from planner.ir.workload import Query, Role, SkippedQuery, Tie, Workload
from planner.operators.windows import panel_windows
from planner.optimizer.prometheus.cadence import sparse_window
from planner.optimizer.prometheus.readers import Readers


class Cause(StrEnum):
    LANGUAGE = "it is not PromQL"
    TEMPLATE = "it has a template's placeholder, which Helm or the like has yet to fill in"
    SCOPE = "a key of its rule group may change what it reads or writes"
    ALERT = "alerts are rewritten only on request (--rewrite-alerts)"
    FEEDS_ALERT = "an alert may depend on it, and those are rewritten only on request"
    FEEDS_UNREAD = "a variable, an annotation or text that could not be read names what it records"
    COMPARED = "a query compares what it records with the time, or with series that stay fresh"
    READ = "a panel or a rule reads what it records, which would then be two intervals old"
    EXPORTED = "an earlier export may have written it, and a value would then be two intervals old"
    SPARSE = "a window of it may hold fewer than two samples, so a rule could record nothing"
    UNKNOWN_INTERVAL = (
        "its window follows the step, and a rule on it records nothing if scrapes are too far "
        "apart; run `planner stats`, or give `sample_interval` for the metric or in "
        "`source_defaults`"
    )
    FIXED_TIME = "its dashboard shows a fixed stretch of time, when no new rule ran"
    VARIABLE = "it would lose a variable"
    FILTER = "its dashboard has an ad hoc variable, which could name a label that a rule drops"
    SERIES_NAME = "its panel has a setting for a series that is named after the query's text"
    COMBINED = "its panel combines it with another query, and the two would differ in age"
    EXEMPLARS = "its panel shows its exemplars, which recorded series do not have"
    COMPARISON = "its panel compares it with an earlier time, when no new rule ran"
    REPEAT = "its panel is repeated over datasources, steps or times, with one text for all"
    SHIFT = "it is evaluated in the past, by a time shift or a query offset"
    ALIAS = "a YAML alias gives its text to another query"
    SERVER = "the server decides its meaning: a subquery has no step, or it uses holt_winters"


GROUP_PREFIX = "planner-"
"""An export's groups are named by this and their interval."""
_EXPORTED = re.compile(rf"(?<![\w-]){GROUP_PREFIX}(\d+(ms|s|m))+(?![\w-])")

_INTERVALS = frozenset({"sample_interval", "longest_sample_interval"})

_TIES = {
    Tie.FILTER: Cause.FILTER,
    Tie.SERIES_NAME: Cause.SERIES_NAME,
    Tie.COMBINED: Cause.COMBINED,
    Tie.EXEMPLARS: Cause.EXEMPLARS,
    Tie.COMPARISON: Cause.COMPARISON,
    Tie.REPEAT: Cause.REPEAT,
}


@dataclass(frozen=True, slots=True)
class Hold:
    cause: Cause
    detail: str = ""


def holds(workload: Workload, readers: Readers) -> dict[str, Hold]:
    """By query id, for a workload that has been through `apart`."""
    protected = not workload.deployment.rewrite_alerts
    by_others = {
        **dict.fromkeys(readers.feeding_others(), Cause.READ),
        **dict.fromkeys(readers.compared(), Cause.COMPARED),
        **dict.fromkeys(readers.feeding_unread(), Cause.FEEDS_UNREAD),
        **dict.fromkeys(readers.feeding_alerts() if protected else (), Cause.FEEDS_ALERT),
        **dict.fromkeys(_exported(workload), Cause.EXPORTED),
        **dict.fromkeys(_aliased(workload.written), Cause.ALIAS),
    }
    found = {}
    for query in workload.queries:
        if hold := next(_own_holds(query, workload), None):
            found[query.id] = hold
        elif query.id in by_others:
            found[query.id] = Hold(by_others[query.id])
    return found


def _own_holds(query: Query, workload: Workload) -> Iterator[Hold]:
    usage = query.usage
    if not in_promql(query):
        yield Hold(Cause.LANGUAGE)
    if templated(query.text):
        yield Hold(Cause.TEMPLATE)
    if usage.scope_keys:
        yield Hold(Cause.SCOPE, ", ".join(usage.scope_keys))
    if usage.alerts and not workload.deployment.rewrite_alerts:
        yield Hold(Cause.ALERT)
    if usage.shifted:
        yield Hold(Cause.SHIFT)
    if usage.zoom and not usage.zoom.relative:
        yield Hold(Cause.FIXED_TIME)
    kept = {window.variable for window in panel_windows(query.expr)}
    if lost := [name for name in usage.filled if name not in kept]:
        yield Hold(Cause.VARIABLE, ", ".join(n if n.endswith(")") else f"${n}" for n in lost))
    yield from (Hold(cause) for tie, cause in _TIES.items() if tie in usage.ties)
    if _left_to_server(query):
        yield Hold(Cause.SERVER)
    if window := sparse_window(query.expr, workload.facts):
        length, every = map(format_duration, (window.length, window.sample_interval))
        fix = "; is `dashboards.scrape_interval` as in Grafana?" if window.widens else ""
        yield Hold(Cause.SPARSE, f"{length}, with a sample every {every}{fix}")
    if untimed := _untimed(query, workload):
        yield Hold(Cause.UNKNOWN_INTERVAL, ", ".join(untimed))


def _untimed(query: Query, workload: Workload) -> list[str]:
    """The metrics under a window that follows the step, whose sample interval is only assumed.

    A fixed window needs no such fact, since a rule on it is empty only where the query is.
    """
    declared: Any = workload.provenance.declared
    metrics = {
        read.metric or str(read)
        for expr in walk(query.expr)
        if isinstance(expr.operator, op.Range) and isinstance(expr.operator.window, PanelWindow)
        for read in selections_in(expr)
    }
    if not metrics or "sample_interval" in declared.get("source_defaults", {}):
        return []
    metrics -= {rule.usage.recording.metric for rule in workload.queries if rule.usage.recording}
    sources = declared.get("sources", {})
    return sorted(name for name in metrics if _INTERVALS.isdisjoint(sources.get(name, ())))


def in_promql(query: Query) -> bool:
    return query.usage.promql and is_promql(query.expr)


def templated(text: str) -> bool:
    """A file whose placeholders are all within strings is valid before it is rendered."""
    return "{{" in text


def twin_key(query: Query | SkippedQuery) -> Hashable:
    """Equal for the two queries of a target that runs both as a range and as an instant."""
    if isinstance(query, Query) and query.usage.role is Role.PANEL and query.usage.span:
        return query.origin, query.usage.span, query.expr
    return query.id


def _exported(workload: Workload) -> Iterator[str]:
    """The rules of earlier exports, and the queries that read them. Such an export may also have
    made a query read the newest value of one of the user's own rules."""
    metrics, recorded = set(), set()
    for rule in workload.queries:
        if rule.usage.recording:
            recorded.add(rule.usage.recording.metric)
            if _EXPORTED.search(rule.schedule.group):
                metrics.add(rule.usage.recording.metric)
                yield rule.id
    for query in workload.queries if metrics else ():
        newest = selections_in(*filter(_is_newest, walk(query.expr)))
        if any(selection.metric in metrics for selection in selections_in(query.expr)) or any(
            selection.metric in recorded for selection in newest
        ):
            yield query.id


def _is_newest(expr: Expr) -> bool:
    return isinstance(expr.operator, op.Latest) or expr.operator == op.Function("last_over_time")


def _aliased(queries: Sequence[Query | SkippedQuery]) -> Iterator[str]:
    by_place = defaultdict(list)
    for query in queries:
        if query.origin and query.usage.span:
            by_place[query.origin.file, query.usage.span].append(query)
    for sharing in by_place.values():
        if len(set(map(twin_key, sharing))) > 1:
            yield from (each.id for each in sharing)


def _left_to_server(query: Query) -> bool:
    """Lowering settles these, so the expression could not be written back as it was meant."""
    subquery = any(isinstance(expr.operator, op.Steps) for expr in walk(query.expr))
    return bool(subquery and re.search(r":\s*]", query.text)) or "holt_winters" in query.text
