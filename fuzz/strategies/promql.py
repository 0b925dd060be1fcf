"""Workloads of one PromQL or MetricsQL query and its near copies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from hypothesis import strategies as st

from fuzz.case import GAP, LABELS, RESET, Case, Document, Recipe, text_of
from fuzz.promql.copies import Change, grid, near_copies
from fuzz.promql.drawing import GAUGE, VMRANGE_BUCKETS, Grammar, Pick, Taste, lowerable
from fuzz.promql.portable import portable, signatures
from fuzz.promql.tree import Call, Node, Selector, children, places, text
from fuzz.promql.vocabulary import names, vocabulary
from fuzz.strategies.data import CHOICES, TODAY, recipes
from fuzz.strategies.workloads import DEPLOYMENTS, SCHEDULES, TARGETS, document, for_text, mostly
from planner import operators as op
from planner.analysis.selections import selections_in
from planner.frontend.promql import lower
from planner.ir.expr import Expr, ValueType
from planner.ir.time import SECOND

T = TypeVar("T")

_ALGEBRA = (
    *(Change.FUNCTION, Change.AGGREGATION, Change.GROUPING, Change.MATCHER) * 3,
    *(Change.PARTITION, Change.PARAMETER, Change.OUTER),
)
_TIME = (
    *(Change.RANGE, Change.OFFSET, Change.FUNCTION) * 3,
    *(Change.STEP, Change.AT, Change.GROUPING, Change.MATCHER, Change.OUTER),
)
_ESTIMATES = (*[Change.OUTER] * 3, Change.PARAMETER, Change.OPERATOR, Change.SIDES, Change.GROUPING)
_ANY = (*Change, Change.PARAMETER, Change.PARAMETER, Change.MATCHING, Change.OPERATOR)

_ONCE = st.just({"every": "once"})
_REPEATING = SCHEDULES.filter(lambda schedule: schedule.get("every") != "once")
_GRAPH = st.just({"every": "once", "range": {"span": "4m", "step": "30s"}})
_NO_STORES = {"ingestion": False, "keep_results": False}
"""Stores would swamp the few offers that one-off queries are there to try."""
_LIVELY = ("2", "7", "1", "2", GAP, "250", RESET, "-3")
_DENSE = (("2", "7", "1", "250", "3"),)
"""Many different values. A sketch of a few is exact, and would keep any promise."""


def picking(draw: st.DrawFn) -> Pick:
    """For a `Grammar` inside a composite strategy."""

    def pick(options: Sequence[T]) -> T:
        return options[draw(_positions(len(options)))]

    return pick


@cache
def _positions(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))


@st.composite
def queries(
    draw: st.DrawFn, most: int = 4, *, taste: Taste = Taste.SHARED, metricsql: bool = False
) -> list[str]:
    """The texts of one instant vector and its near copies, for data around `TODAY`."""
    grammar = Grammar(picking(draw), taste, metricsql, TODAY // SECOND)
    root = grammar.vector(grammar.pick((0, 1, 0, 1, 2)))
    return [text(copy) for copy in near_copies(grammar, root, (*_ALGEBRA, *_TIME, *Change), most)]


@st.composite
def promql_cases(draw: st.DrawFn, seeds: Sequence[Document] = (), focus: str | None = None) -> Case:
    """A few queries, since each relation plans them again."""
    pick, data = picking(draw), draw(recipes())
    taste = pick((*[Taste.SHARED] * 5, Taste.ESTIMATED, Taste.ESTIMATED, Taste.ANY))
    grammar = _grammar(pick, taste, data, focus)
    depth = pick((0, 0, 0, 0, 1, 1))
    root = grammar.having(focus, 0) if focus else grammar.query(depth)
    # Most faults need two queries, and a small workload is planned many times faster.
    count = pick((1, 2, 2, 2, 2, 3, 3, 3, 4, 6))
    # A union of parts on several schedules is a search of seconds, so parts are rare, and on one.
    in_parts = grammar.one_in(25)
    changes = [own for own in (*_ALGEBRA, *_TIME, *Change) if (own is Change.PARTITION) == in_parts]
    copies = near_copies(
        grammar, root, changes[: 1 if in_parts else None], 4 if in_parts else count
    )
    schedule, target = draw(SCHEDULES), draw(TARGETS) if _is_estimated(root) else None
    schedules = st.just(schedule) if in_parts else mostly(schedule, SCHEDULES)
    entries = [
        # Most queries have the first one's schedule and target, since that is where work is shared.
        _entry(written, draw(schedules), draw(mostly(target, TARGETS)))
        for copy in copies
        for written in [pick(seeds) if seeds and grammar.one_in(2) else _keyed(copy)]
    ]
    if len(entries) < 6 and not in_parts and grammar.one_in(6):
        entries.append(_entry(_keyed(copies[0]), draw(SCHEDULES), draw(mostly(target, TARGETS))))
    deployment = {**draw(DEPLOYMENTS), **_settings(grammar)}
    return Case(promql_document(pick, entries, deployment), draw(CHOICES), data)


@st.composite
def cases_on_prometheus(draw: st.DrawFn) -> Case:
    """For an engine that can only record rules. Its plans cannot be run here."""
    schedule = draw(_REPEATING)
    entries = [
        _entry({"promql": written}, draw(mostly(schedule, SCHEDULES)), None)
        for written in draw(queries(3))
    ]
    return Case(promql_document(picking(draw), entries, {"engine": "prometheus"}), draw(CHOICES))


@dataclass(frozen=True, slots=True, eq=False)
class _Kind:
    taste: Taste
    changes: Sequence[Change]
    most: int
    """How many copies it has, of each query."""
    depths: Sequence[int]
    schedules: st.SearchStrategy[Document]
    repeats: bool = False
    roots: int = 1
    spacing: int = 0
    """Of the samples, if not the usual. The runtime has other methods for many of them."""


_OF_ALGEBRA = _Kind(Taste.SHARED, _ALGEBRA, 9, (0, 0, 0, 1), _ONCE)
_OF_NESTING = _Kind(Taste.SHARED, (*_ALGEBRA, *Change), 8, (1, 1, 2), _ONCE)
_OF_TIME = _Kind(Taste.SHARED, _TIME, 3, (0, 0, 1), _REPEATING, repeats=True)
_OF_ESTIMATES = _Kind(Taste.ESTIMATED, _ESTIMATES, 6, (0, 1, 1), _ONCE, spacing=2 * SECOND)
_OF_EVERYTHING = _Kind(Taste.ANY, _ANY, 2, (0, 0, 1), _GRAPH, roots=4)
_OF_EVERYTHING_KEPT = _Kind(Taste.ANY, _TIME, 2, (0, 1), _REPEATING, repeats=True)
_EVERY_MINUTE = st.just({"every": "1m"})
_FINE_GRAPH = st.just({"every": "once", "range": {"span": "10m", "step": "4s"}})
_OF_MANY_SAMPLES = _Kind(Taste.SHARED, _TIME, 2, (0,), _ONCE | _EVERY_MINUTE, True, spacing=200)
_OF_MANY_STEPS = _Kind(Taste.ESTIMATED, (Change.RANGE, Change.FUNCTION), 2, (0,), _FINE_GRAPH)
_KINDS = (
    *(_OF_ALGEBRA, _OF_EVERYTHING, _OF_TIME, _OF_ESTIMATES, _OF_NESTING, _OF_EVERYTHING),
    *(_OF_TIME, _OF_MANY_SAMPLES, _OF_EVERYTHING_KEPT, _OF_EVERYTHING, _OF_ESTIMATES, _OF_TIME),
    *(_OF_ALGEBRA, _OF_EVERYTHING, _OF_TIME, _OF_ESTIMATES, _OF_NESTING, _OF_EVERYTHING),
    *(_OF_TIME, _OF_MANY_STEPS, _OF_EVERYTHING_KEPT, _OF_EVERYTHING, _OF_NESTING, _OF_TIME),
)


def promql_near_misses(turn: int, focus: str | None = None) -> st.SearchStrategy[Case]:
    """Each is planned once, not once for each relation, so it can have many queries.

    The kinds take turns, and so does everything that can be called. Chance alone would leave some
    function out for hundreds of turns.
    """
    rounds, place = divmod(turn, len(_KINDS))
    kind, listed = _KINDS[place], names()
    number = rounds * _KINDS.count(kind) + _KINDS[:place].count(kind)
    if focus or kind.taste is not Taste.ANY:
        return _near_misses(kind, [focus] * kind.roots)
    # A stride, since neighbours in the tables are alike.
    stride = -(-len(listed) // kind.roots)
    return _near_misses(
        kind, [listed[(number + n * stride) % len(listed)] for n in range(kind.roots)]
    )


@st.composite
def _near_misses(draw: st.DrawFn, kind: _Kind, featured: Sequence[str | None]) -> Case:
    pick, data = picking(draw), draw(recipes())
    estimates = kind is _OF_ESTIMATES
    if estimates:
        data = replace(data, patterns=_DENSE)
    elif not pick((False, False, True)):  # A drawn pattern may hide a sum under a NaN.
        data = replace(data, patterns=(_LIVELY, *data.patterns[1:]))
    data = replace(data, spacing=kind.spacing or data.spacing)
    schedule, entries = draw(kind.schedules), []
    if kind.schedules is _GRAPH and pick((False, True)):
        schedule = draw(_ONCE)
    for name in featured:
        grammar, depth = _grammar(pick, kind.taste, data, name), pick(kind.depths)
        root = grammar.having(name, depth) if name else grammar.query(depth)
        for copy in near_copies(grammar, root, kind.changes, kind.most):
            when = draw(mostly(schedule, kind.schedules)) if kind.repeats else schedule
            target: Document | None = {"max_error": 0.5} if estimates else None
            if _is_estimated(copy) and grammar.one_in(4):
                target = draw(TARGETS)
            entries.append(_entry(_keyed(copy), when, target))
    if kind.roots > 1:
        other = pick((grammar.vector, grammar.vector, grammar.scalar, grammar.range))
        entries.append(_entry(_keyed(lowerable(other(pick((0, 1, 2))))), schedule, None))
    deployment = {**({} if kind.repeats else _NO_STORES), **_settings(grammar)}
    return Case(promql_document(pick, entries, deployment), draw(CHOICES), data)


_GRIDS = (
    ((Change.AGGREGATION, 6), (Change.FUNCTION, 4)),
    ((Change.AGGREGATION, 4), (Change.GROUPING, 3), (Change.MATCHER, 2)),
    ((Change.AGGREGATION, 4), (Change.PARTITION, 4), (Change.GROUPING, 2)),
    ((Change.MATCHER, 7), (Change.GROUPING, 2), (Change.AGGREGATION, 2)),
    ((Change.AGGREGATION, 4), (Change.AGGREGATION, 4), (Change.GROUPING, 2)),
    ((Change.FUNCTION, 4), (Change.AGGREGATION, 3), (Change.RANGE, 2)),
    ((Change.PARAMETER, 3), (Change.GROUPING, 3), (Change.AGGREGATION, 3)),
)


@st.composite
def grids(draw: st.DrawFn, turn: int) -> Case:
    """An aggregation of a selector or of a range function, with some 25 near copies: all that the
    rules for reuse could take for one another. The grids and the functions take turns."""
    pick, data = picking(draw), draw(recipes())
    grammar, widths = _grammar(pick, Taste.SHARED, data, None), _GRIDS[turn % len(_GRIDS)]
    changes, calls = [change for change, _ in widths], grammar.vocabulary.calls.values()
    functions = [call for call in calls if call.of_range and call.shared >= 4]
    # A counter's functions have only each other, and so need more turns than the many folds.
    functions += [call for call in functions if call.state and not call.folds] * 2
    root: Node = grammar.call(functions[turn // len(_GRIDS) * 7 % len(functions)])
    if Change.FUNCTION not in changes and grammar.one_in(2):
        root = pick((grammar.selector(), grammar.vector(1), grammar.above(root)(root)))
    for _ in range(changes.count(Change.AGGREGATION)):
        root = grammar.aggregation(root)
    if Change.PARAMETER in changes:
        estimated = [call for call in calls if call.aggregates and call.estimated]
        root = grammar.call(pick(estimated), pick((root, *children(root)[-1:] * 2)))
    target = pick((None, None, {"max_error": 0.5}))
    entries = [
        _entry(_keyed(copy), {"every": "once"}, target) for copy in grid(grammar, root, widths)
    ]
    data = replace(data, patterns=(_LIVELY, *data.patterns[1:]))
    return Case(promql_document(pick, entries, _NO_STORES), draw(CHOICES), data)


@st.composite
def metricsql_cases(draw: st.DrawFn) -> Case:
    """Each function that only MetricsQL has, on numbers that VictoriaMetrics stores exactly."""
    pick, items = picking(draw), st.sampled_from(("2", "7", "1", "-3", "250", "0.5", GAP, RESET))
    grammar, schedule = Grammar(pick, metricsql=True), draw(_ONCE | _GRAPH)
    entries = [{"metricsql": text(portable(grammar, own)), **schedule} for own in signatures()]
    patterns = _LIVELY, tuple(draw(st.lists(items, min_size=1, max_size=5)))
    data = draw(recipes())
    data = replace(data, patterns=patterns, start=data.start or TODAY)
    return Case(promql_document(pick, entries, _NO_STORES), draw(CHOICES), data)


def _grammar(pick: Pick, taste: Taste, data: Recipe, name: str | None) -> Grammar:
    needed = name in vocabulary(metricsql=True).calls.keys() - vocabulary(metricsql=False).calls
    share = 2 if taste is Taste.ESTIMATED else 6
    return Grammar(pick, taste, needed or pick(range(share)) == 1, data.start // SECOND)


def _settings(grammar: Grammar) -> Document:
    if not grammar.one_in(16):
        return {}
    return grammar.pick(({"lookback": "90s"}, {"evaluation_interval": "20s"}))


def _is_estimated(root: Node) -> bool:
    calls = vocabulary(metricsql=True).calls
    return any(isinstance(node, Call) and calls[node.name].estimated for _, node in places(root))


def _keyed(root: Node) -> Document:
    def extended(node: Node) -> bool:
        if isinstance(node, Selector):
            return bool(node.tests and node.alternative) or node.metric == VMRANGE_BUCKETS
        return isinstance(node, Call) and vocabulary(metricsql=True).calls[node.name].metricsql

    return {
        "metricsql" if any(extended(node) for _, node in places(root)) else "promql": text(root)
    }


def _entry(written: Document, schedule: Document, target: Document | None) -> dict[str, Any]:
    accuracy = for_text(target, text_of(written))
    return {**written, **schedule, **({"accuracy": accuracy} if accuracy else {})}


def promql_document(pick: Pick, entries: Sequence[Document], deployment: Document) -> Document:
    """A workload of these queries, with drawn facts for each metric that they name."""
    exprs = [_lowered(entry) for entry in entries]
    stepped = (ValueType.VECTOR, ValueType.SCALAR)
    entries = [
        {key: value for key, value in entry.items() if key != "range" or expr.type in stepped}
        for entry, expr in zip(entries, exprs, strict=True)
    ]
    selections = list(selections_in(*exprs))
    metrics = sorted({selection.metric for selection in selections if selection.metric})
    written = document({name: _facts(pick, name) for name in metrics}, entries, deployment)
    if all(selection.metric for selection in selections):
        return written
    return {**written, "source_defaults": {**_facts(pick, GAUGE), "non_negative": False}}


def _lowered(entry: Document) -> Expr:
    try:
        return lower(text_of(entry), metricsql="metricsql" in entry)
    except Exception:  # The checks will meet it again, and then it is a finding.
        return Expr(op.Constant(0.0))


def _facts(pick: Pick, metric: str) -> Mapping[str, object]:
    series = pick((1_000, 10, 100, 10_000, 1_000_000, 1))
    counter = metric.endswith(("_total", "_count", "_sum", "_bucket"))
    labels = {label: pick((5, 2, 3, 50)) for label in LABELS}
    if metric.endswith("_bucket"):
        labels["vmrange" if metric == VMRANGE_BUCKETS else "le"] = 4
    return {
        "type": "counter" if counter else "gauge",
        "series": series,
        "sample_interval": pick(("1s", "15s", "100ms", "1m", "10ms")),
        "labels": {label: min(series, count) for label, count in labels.items()},
        "non_negative": counter or pick((True, True, False)),
    }
