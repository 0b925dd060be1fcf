"""The recording rules of a workload whose series other queries can read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from planner import operators as op
from planner.analysis.labels import may_have
from planner.analysis.selections import map_selections, selections_in
from planner.cardinality.static_labels import StaticLabelIndex
from planner.importers.mentions import names_in
from planner.ir.expr import Expr
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Selection
from planner.ir.workload import Query, Role, SkippedQuery, Workload
from planner.optimizer.prometheus.holds import in_promql, templated
from planner.optimizer.prometheus.recordings import recordable

TICK = Expr(op.Function("vector", (1.0,)))
"""What a rule records to mark each evaluation of its group."""

_RECORD = re.compile(r"""\brecord[\\"']*\s*:[\s\\"']*([\w:]+)""")
_READERS = (Role.PANEL, Role.QUERY)


def existing_rules(workload: Workload) -> dict[Expr, Query]:
    """Each such rule, by the store that stands for it."""
    # A rule file names no datasource. If all else names only one, its rules run there.
    others = (query.expr for query in workload.queries if query.usage.role in _READERS)
    named = set(datasources(*others)) - {""}

    found = {}
    for metric, rules in _writers(workload).items():
        for rule, series in _selectors(metric, rules):
            static = _static(rule)
            store = op.Recorded(series, tuple(label for label in sorted(static) if static[label]))
            found[Expr(store, (rule.expr,))] = rule
            if len(named) == 1 and datasources(rule.expr) == [""]:
                found[Expr(store, (_moved(rule.expr, *named),))] = rule
    return found


def ticks(workload: Workload) -> dict[str, Selection]:
    """For each group that has one, the metric with one sample for each of its evaluations."""
    return {
        rule.schedule.group: Selection(metric)
        for metric, (rule, *others) in _writers(workload).items()
        if isinstance(rule, Query) and rule.expr is TICK and not others
    }


def _writers(workload: Workload) -> dict[str, list[Query | SkippedQuery]]:
    """By metric, but for those that a file which could not be read may also record."""
    writers: dict[str, list[Query | SkippedQuery]] = defaultdict(list)
    for rule in workload.written:
        if rule.usage.recording:
            writers[rule.usage.recording.metric].append(rule)
    unread = {m for file in workload.provenance.unread for m in _recorded_in(file.text)}
    return {metric: rules for metric, rules in writers.items() if metric not in unread}


def _recorded_in(text: str) -> Iterable[str]:
    """Of a file that was parsed, the text is only its words, and any of them may be the name."""
    words = names_in(text)
    return _RECORD.findall(text) or (words if "record" in words else ())


def _moved(root: Expr, datasource: str) -> Expr:
    return map_selections(root, lambda selection: replace(selection, datasource=datasource))


def datasources(*roots: Expr) -> list[str]:
    return sorted({selection.datasource for selection in selections_in(*roots)})


def _selectors(metric: str, rules: Sequence[Query | SkippedQuery]) -> list[tuple[Query, Selection]]:
    """The rules whose result is stored intact, and can be told from what the others write."""
    labels = sorted({label for rule in rules for label in _static(rule)}) if rules[1:] else []
    known = [_known_values(rule, labels) for rule in rules]
    index = StaticLabelIndex(known)
    found = []
    for position, (rule, values) in enumerate(zip(rules, known, strict=True)):
        if not isinstance(rule, Query) or rule.usage.shifted or not in_promql(rule):
            continue
        if templated(rule.text) or templated(metric):
            continue
        # A static label overwrites one that the result has.
        overwrites = any(each == NAME_LABEL or may_have(rule.expr, each) for each in _static(rule))
        series = Selection(metric, tuple(Matcher(k, MatchOp.EQUAL, v) for k, v in values.items()))
        if not overwrites and recordable(rule.expr) and index.admitted(series) == [position]:
            found.append((rule, series))
    return found


def _known_values(rule: Query | SkippedQuery, labels: Sequence[str]) -> dict[str, str]:
    """Of these labels, those that have one value on all of a rule's series."""
    static = _static(rule)
    return {
        label: static.get(label, "")
        for label in labels
        if label in static
        or (isinstance(rule, Query) and in_promql(rule) and not may_have(rule.expr, label))
        if not templated(static.get(label, ""))
    }


def _static(rule: Query | SkippedQuery) -> dict[str, str]:
    assert rule.usage.recording
    return dict(rule.usage.recording.labels)
