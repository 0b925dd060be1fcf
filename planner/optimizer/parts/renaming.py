"""A part with its names taken out. Parts that are equal but for names then have one shape.

The built-in rules and the cost model ask of these only whether two are equal, or look up facts,
which are renamed with them:

- metrics, rule groups, and the dashboards that variables belong to;
- a label's values, where no pattern could tell them apart;
- the positive numbers that values are compared with.

New names are in the order of the old, so ties fall as they would have.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from math import inf
from typing import Any, TypeVar

from planner import operators as op
from planner.cardinality import Estimator
from planner.functions.definition import BinaryKind
from planner.ir.deployment import Deployment
from planner.ir.expr import Expr, walk
from planner.ir.facts import Facts, Source
from planner.ir.implication import values_of
from planner.ir.plan import Placement
from planner.ir.schedule import Maintenance, Schedule
from planner.ir.selection import METADATA_LABELS, Matcher, MatchOp, Parameter, Selection
from planner.ir.time import Grid
from planner.ir.workload import Query, Workload
from planner.optimizer.parts.split import Part
from planner.optimizer.rules.widths import stream_source

T = TypeVar("T")

_PLAIN = re.compile(r"[\w\-:/]*", re.ASCII)
"""As a pattern, it matches itself alone."""


@dataclass(frozen=True, slots=True)
class Renaming:
    """What it does not list keeps its name."""

    metrics: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By label."""
    dashboards: Mapping[str, str] = field(default_factory=dict)
    thresholds: Mapping[float, float] = field(default_factory=dict)
    schedules: Mapping[Schedule, Schedule] = field(default_factory=dict)
    anchors: Mapping[str, str] = field(default_factory=dict)

    def inverse(self) -> "Renaming":
        return Renaming(
            _inverted(self.metrics),
            {label: _inverted(values) for label, values in self.values.items()},
            _inverted(self.dashboards),
            _inverted(self.thresholds),
            _inverted(self.schedules),
            _inverted(self.anchors),
        )

    def exprs(self, inputs_first: Iterable[Expr]) -> dict[Expr, Expr]:
        renamed: dict[Expr, Expr] = {}
        for expr in inputs_first:
            inputs = tuple([renamed[operand] for operand in expr.inputs])
            renamed[expr] = Expr(self.operator(expr.operator), inputs)
        return renamed

    def operator(self, operator: op.Operator) -> op.Operator:
        if isinstance(operator, op.Scan):
            return op.Scan(self._selection(operator.selection))
        if isinstance(operator, op.KeyFilter):
            return op.KeyFilter(self._matchers(operator.matchers))
        if isinstance(operator, op.InnerMerge | op.RaggedMerge) and operator.layout.anchor:
            return replace(operator, layout=self.grid(operator.layout))
        if isinstance(operator, op.Binary) and _thresholds(operator):
            left, right = (
                self.thresholds.get(side, side) if isinstance(side, float) else side
                for side in operator.arguments
            )
            return replace(operator, arguments=(left, right))
        return operator

    def grid(self, grid: Grid) -> Grid:
        anchor = self.anchors.get(grid.anchor)
        return Grid(grid.step, grid.offset, anchor) if anchor else grid

    def placement(self, at: Placement) -> Placement:
        context, demand = at.context, at.demand
        if isinstance(context, Maintenance):
            context = Maintenance(self.grid(context.grid), context.rule)
        else:
            context = self.schedules.get(context, context)
        if demand.grid.anchor:
            demand = replace(demand, grid=self.grid(demand.grid))
        return Placement(at.timing, at.lifetime, context, demand, at.clock)

    def facts(self, facts: Facts) -> Facts:
        metrics = {
            (datasource, self.metrics.get(metric, metric)): tuple(map(self._source, sources))
            for (datasource, metric), sources in facts.metrics.items()
        }
        return Facts(metrics, self._source(facts.default), facts.tables)

    def _source(self, source: Source) -> Source:
        if not (source.static_labels or source.selectors):
            return source
        return replace(
            source,
            static_labels={k: self._value(k, value) for k, value in source.static_labels.items()},
            selectors={frozenset(self._matchers(m)): n for m, n in source.selectors.items()},
        )

    def _selection(self, selection: Selection) -> Selection:
        return Selection(
            selection.metric and self.metrics.get(selection.metric, selection.metric),
            self._matchers(selection.matchers),
            tuple(map(self._matchers, selection.any_of)),
            selection.datasource,
            selection.rows,
            selection.scope,
        )

    def _matchers(self, matchers: Iterable[Matcher]) -> tuple[Matcher, ...]:
        return tuple(
            [
                Matcher(m.label, m.op, m.value, tuple(map(self._parameter, m.parameters)))
                if m.parameters
                else Matcher(m.label, m.op, self._value(m.label, m.value))
                for m in matchers
            ]
        )

    def _parameter(self, variable: Parameter) -> Parameter:
        dashboard = self.dashboards.get(variable.dashboard, variable.dashboard)
        return Parameter(dashboard, variable.name, variable.selects_all)

    def _value(self, label: str, value: str) -> str:
        return self.values[label].get(value, value) if label in self.values else value


@dataclass(frozen=True, slots=True)
class Shaped:
    """A part, as its shape and the way back from that."""

    key: bytes
    """A digest of all that the shape's plan depends on, but for the deployment."""
    shape: Part
    """Its queries are named by their positions, and write nothing."""
    workload: Workload
    queries: Sequence[Query]
    """The part's own, in the shape's order."""
    back: Renaming


def shaped(part: Part, *, rename: bool) -> Shaped:
    workload = part.workload
    exprs = list(walk(*(query.expr for query in workload.queries)))
    selections = [e.operator.selection for e in exprs if isinstance(e.operator, op.Scan)]
    facts, renaming = _facts_read(selections, workload.facts), Renaming()
    # A residual query names its tables and its values in SQL.
    if rename and not any(selection.rows for selection in selections):
        renaming = _renaming(workload.queries, exprs, selections, facts)
        facts = renaming.facts(facts)
    scans = (expr for expr in exprs if part.crowded and isinstance(expr.operator, op.Scan))
    crowded = part.crowded.intersection(map(stream_source, scans))
    renamed = renaming.exprs([*exprs, *crowded])

    def asked(query: Query) -> tuple[bytes, str, str]:
        schedule = renaming.schedules.get(query.schedule, query.schedule)
        return renamed[query.expr].key, repr(schedule), repr(query.target)

    order = sorted((asked(query), n) for n, query in enumerate(workload.queries))
    queries = [workload.queries[n] for _, n in order]
    nameless = tuple(
        Query(str(n), "", renamed[q.expr], renaming.schedules.get(q.schedule, q.schedule), q.target)
        for n, q in enumerate(queries)
    )
    shape = Part(
        Workload(nameless, facts if rename else workload.facts, workload.deployment),
        frozenset(renamed[source] for source in crowded),
    )
    asks = [question for question, _ in order], sorted(source.key for source in shape.crowded)
    key = blake2b(ascii((asks, _fingerprint(facts))).encode(), digest_size=16).digest()
    return Shaped(key, shape, workload, queries, renaming.inverse())


def deployment_fingerprint(deployment: Deployment) -> str:
    """The same in any process."""
    families = None if deployment.families is None else sorted(deployment.families)
    return repr((replace(deployment, families=None), families))


def facts_fingerprint(selections: Sequence[Selection], facts: Facts) -> str:
    """Equal wherever the facts that could bear on these selections are."""
    return _fingerprint(_facts_read(selections, facts))


def _facts_read(selections: Sequence[Selection], facts: Facts) -> Facts:
    """Those that could bear on these selections, or on any made up to cover some."""
    by_metric, estimator = defaultdict(list), Estimator.of(facts)
    for selection in selections:
        by_metric[selection.datasource, selection.metric or ""].append(selection)
    written = {m for own in by_metric.values() for selection in own for m in _all_of(selection)}

    def narrowed(source: Source) -> Source:
        if not source.selectors:
            return source
        return replace(
            source, selectors={m: n for m, n in source.selectors.items() if m <= written}
        )

    metrics = {}
    for key, own in by_metric.items():
        sources = facts.metrics.get(key, ())
        if key[1] and len(sources) > 1:
            sources = tuple(sources[n] for n in estimator.sources_bearing_on(own))
        metrics[key] = tuple(map(narrowed, sources))
    named = sorted({selection.metric or "" for selection in selections if selection.rows})
    tables = {name: facts.tables[name] for name in named if name in facts.tables}
    return Facts(metrics, narrowed(facts.default), tables)


def _fingerprint(facts: Facts) -> str:
    """Equal for equal facts, in any process."""

    def shown(source: Source) -> str:
        if not source.selectors:
            return repr(source)
        measured = [(sorted(matchers), series) for matchers, series in source.selectors.items()]
        return repr((replace(source, selectors={}), measured))

    listed = [(key, list(map(shown, facts.metrics[key]))) for key in sorted(facts.metrics)]
    return repr((listed, shown(facts.default), facts.tables))


def _renaming(
    queries: Sequence[Query], exprs: Sequence[Expr], selections: Sequence[Selection], facts: Facts
) -> Renaming:
    matchers = {matcher for selection in selections for matcher in _all_of(selection)}
    groups = _numbered("g", (query.schedule.group for query in queries))
    schedules = {
        schedule: replace(schedule, group=groups[schedule.group])
        for schedule in {query.schedule for query in queries}
        if schedule.group
    }
    anchors = {old.demand.grid.anchor: new.demand.grid.anchor for old, new in schedules.items()}
    anchors.pop("", None)
    thresholds = sorted({n for expr in exprs for n in _thresholds(expr.operator)})
    return Renaming(
        _numbered("m", (selection.metric or "" for selection in selections)),
        _label_values(matchers, facts),
        _numbered("d", (variable.dashboard for m in matchers for variable in m.parameters)),
        {threshold: float(rank) for rank, threshold in enumerate(thresholds, 1)},
        schedules,
        anchors,
    )


def _label_values(matchers: Iterable[Matcher], facts: Facts) -> dict[str, dict[str, str]]:
    plain, patterns = defaultdict(set), defaultdict(list)
    for matcher in matchers:
        if matcher.parameters:
            continue
        if matcher.op in (MatchOp.EQUAL, MatchOp.NOT_EQUAL) or _PLAIN.fullmatch(matcher.value):
            plain[matcher.label].add(matcher.value)
        else:
            patterns[matcher.label].append(matcher)
    for source in (facts.default, *(s for sources in facts.metrics.values() for s in sources)):
        for label, value in source.static_labels.items():
            plain[label].add(value)

    renamed = {label: _numbered("v", plain[label]) for label in plain.keys() - patterns.keys()}
    for label in patterns.keys() - plain.keys():
        # With no value to try them on, nothing is known of such patterns but which are equal.
        if not any(map(values_of, patterns[label])):
            renamed[label] = _numbered("v", (matcher.value for matcher in patterns[label]), ".*")
    return {
        label: values
        for label, values in renamed.items()
        if label.isidentifier() and label not in METADATA_LABELS
    }


def _thresholds(operator: op.Operator) -> list[float]:
    if not isinstance(operator, op.Binary) or operator.definition.kind is not BinaryKind.COMPARISON:
        return []
    return [side for side in operator.arguments if isinstance(side, float) and 0 < side < inf]


def _all_of(selection: Selection) -> tuple[Matcher, ...]:
    return sum(selection.any_of, selection.matchers)


def _numbered(prefix: str, names: Iterable[str], suffix: str = "") -> dict[str, str]:
    """The empty name means that there is none, and so it stays."""
    return {name: f"{prefix}{n:05}{suffix}" for n, name in enumerate(sorted(set(names) - {""}))}


def _inverted(mapping: Mapping[Any, T]) -> dict[T, Any]:
    return {new: old for old, new in mapping.items()}
