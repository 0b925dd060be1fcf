"""The queries that must stay as they are written when Prometheus runs the plan, and why."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from planner.frontend.promql import is_promql
from planner.ir import operators as op
from planner.ir.expr import postorder, selections_in, walk
from planner.ir.selection import NAME_LABEL
from planner.ir.workload import Query, Role, SkippedQuery, Tie, Workload

RATE_INTERVAL = ("__rate_interval", "__rate_interval_ms")
"""The only variables that a rule may freeze. They just keep a window long enough for a rate."""


class Cause(StrEnum):
    LANGUAGE = "it is not PromQL"
    TEMPLATE = "it has a template's placeholder, which Helm or the like has yet to fill in"
    SCOPE = "a key of its rule group may change what it reads or writes"
    ALERT = "alerts are rewritten only on request (--rewrite-alerts)"
    FEEDS_ALERT = "an alert may depend on it, and those are rewritten only on request"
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
    variables: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()


def holds(workload: Workload) -> dict[str, Hold]:
    """By query id."""
    everything = workload.written
    aliased = set(_aliased(everything))
    alerting = set() if workload.deployment.rewrite_alerts else set(_alerting(everything))
    alerting |= set(_standing_in(workload.queries, alerting))

    found = {}
    for query in workload.queries:
        usage = query.usage
        if not in_promql(query):
            found[query.id] = Hold(Cause.LANGUAGE)
        elif templated(query.text):
            found[query.id] = Hold(Cause.TEMPLATE)
        elif usage.scope_keys:
            found[query.id] = Hold(Cause.SCOPE, keys=usage.scope_keys)
        elif query.id in alerting and usage.alerts:
            found[query.id] = Hold(Cause.ALERT)
        elif usage.shifted:
            found[query.id] = Hold(Cause.SHIFT)
        elif lost := tuple(name for name in usage.filled if name not in RATE_INTERVAL):
            found[query.id] = Hold(Cause.VARIABLE, lost)
        elif tied := [cause for tie, cause in _TIES.items() if tie in usage.ties]:
            found[query.id] = Hold(tied[0])
        elif query.id in aliased:
            found[query.id] = Hold(Cause.ALIAS)
        elif _left_to_server(query):
            found[query.id] = Hold(Cause.SERVER)
        elif query.id in alerting:
            found[query.id] = Hold(Cause.FEEDS_ALERT)
    return found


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


def _aliased(queries: Sequence[Query | SkippedQuery]) -> Iterator[str]:
    by_place = defaultdict(list)
    for each in queries:
        if each.origin and each.usage.span:
            by_place[each.origin.file, each.usage.span].append(each)
    for sharing in by_place.values():
        if len(set(map(twin_key, sharing))) > 1:
            yield from (each.id for each in sharing)


def _left_to_server(query: Query) -> bool:
    """Lowering settles these, so the expression could not be written back as it was meant."""
    subquery = any(isinstance(each.operator, op.Steps) for each in walk(query.expr))
    return bool(subquery and re.search(r":\s*]", query.text)) or "holt_winters" in query.text


def _alerting(queries: Sequence[Query | SkippedQuery]) -> Iterator[str]:
    """The alerts, and the rules that they read at any remove."""
    writers = defaultdict(list)
    for each in queries:
        if each.usage.recording:
            writers[each.usage.recording.metric].append(each)

    def read_by(readers: Sequence[Query | SkippedQuery]) -> list[str]:
        return [metric for each in readers for metric in _metrics_read(each, writers)]

    alerts = [each for each in queries if each.usage.alerts]
    yield from (each.id for each in alerts)
    for metric in postorder(read_by(alerts), lambda each: read_by(writers.get(each, ()))):
        yield from (each.id for each in writers.get(metric, ()))


def _standing_in(queries: Sequence[Query], alerting: Container[str]) -> Iterator[str]:
    """The rules that one which feeds an alert could be rewritten to read: those before it in its
    group, on its metrics. Their values are as fresh as its own only while they stay so."""
    rules = (each for each in queries if each.usage.recording)
    read_later: dict[str, set[str | None]] = defaultdict(set)
    for rule in sorted(rules, key=lambda each: each.usage.span or (0, 0), reverse=True):
        metrics = {selection.metric for selection in selections_in(rule.expr)}
        if rule.id in alerting:
            read_later[rule.schedule.group] |= metrics
        elif metrics and metrics <= read_later[rule.schedule.group]:
            yield rule.id


def _metrics_read(query: Query | SkippedQuery, metrics: Collection[str]) -> Iterator[str]:
    if isinstance(query, SkippedQuery):
        yield from (metric for metric in metrics if metric in query.text)
        return
    for selection in selections_in(query.expr):
        if selection.metric:
            yield selection.metric
        else:
            tests = [each for each in selection.matchers if each.label == NAME_LABEL]
            yield from (metric for metric in metrics if all(t.matches(metric) for t in tests))
