"""From a plan to PromQL: the rules that it adds, and each query as it reads them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.analysis.statistics import combiner_of
from planner.backends.prometheus.export.naming import rule_name, tick_name
from planner.cardinality import Estimator
from planner.frontend.promql.printing import promql
from planner.importers.mentions import names_in
from planner.ir.expr import Expr, postorder, walk
from planner.ir.plan import Computation, Node, Plan
from planner.ir.selection import EVERY_LABEL, NAME_LABEL, Grouping, Matching, Selection
from planner.ir.time import PanelWindow, Window
from planner.ir.workload import Query, Workload
from planner.operators.windows import panel_windows
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.optimizer.prometheus.existing import TICK, datasources
from planner.optimizer.prometheus.readers import unparsed_texts
from planner.optimizer.prometheus.recordings import comes_and_goes, needs_tick


@dataclass(frozen=True, slots=True)
class Rule:
    """A recording rule that a rewritten query reads."""

    selection: Selection
    """What selects the series that it alone writes."""
    expr: Expr
    text: str
    interval: int
    series: int
    """As modelled."""
    labels: Mapping[str, str]
    readers: tuple[str, ...] = ()
    """The ids of those queries."""

    @property
    def name(self) -> str:
        return self.selection.metric or ""


@dataclass(frozen=True, slots=True)
class Rewriting:
    rules: Sequence[Rule]
    """The new ones. None reads another."""
    reused: Sequence[Rule]
    exprs: Mapping[str, Expr]
    """By id, for the queries that change."""
    texts: Mapping[str, str]


def rewrite(plan: Plan, leads: Mapping[str, str]) -> Rewriting:
    """`leads` gives, for each query that changes, the query whose plan gives its text."""
    queries = {query.id: query for query in plan.workload.queries}
    book = _RuleBook(plan)
    exprs, readers = {}, defaultdict(list)
    instant = {lead for query, lead in leads.items() if not queries[query].schedule.range}
    for query, lead in sorted(leads.items()):
        needs_now = lead in instant or _fills_gaps(queries[lead].expr)
        exprs[query], rules = _expression(plan, queries[lead], book, needs_now)
        for key in rules:
            readers[key].append(query)
    new, reused = [], []
    for key, ids in readers.items():
        rule = replace(book.rules[key], readers=tuple(ids))
        if key in book.new:
            new.append(replace(rule, text=promql(rule.expr, (queries[id_].text for id_ in ids))))
        else:
            reused.append(rule)
    new.sort(key=lambda rule: (rule.expr is not TICK, rule.name))
    texts = {query: promql(expr, [queries[query].text]) for query, expr in exprs.items()}
    return Rewriting(new, sorted(reused, key=lambda rule: rule.name), exprs, texts)


class _RuleBook:
    """Each rule, by what selects its series. A new name is none that any file holds."""

    def __init__(self, plan: Plan) -> None:
        self._workload = workload = plan.workload
        engine = Prometheus.of(workload)
        self._existing, self._existing_ticks = engine.existing, engine.ticks
        self._taken = _names_in_use(workload)
        self._ticks: dict[tuple[str, int], Selection] = {}
        self.rules: dict[Selection, Rule] = {}
        self.new: set[Selection] = set()
        stores = [node.computation for node in plan.nodes if node.computation.is_store]
        stores.sort(key=lambda store: (store.result.text, store.result.key, -_interval(store)))
        self.series = {store: self._of_store(store) for store in stores}

    def tick(self, store: Computation) -> Selection:
        """What has one sample for each evaluation of the store's group."""
        place = datasource, interval = self.series[store].datasource, _interval(store)
        if rule := self._existing.get(store.result):
            known = self._existing_ticks[rule.schedule.group]
            return self._add(known, TICK, interval, datasource)
        if place not in self._ticks:
            self._ticks[place] = self._add_new(tick_name(interval, self._taken), TICK, *place)
        return self._ticks[place]

    def _of_store(self, store: Computation) -> Selection:
        (recorded,), interval = store.result.inputs, _interval(store)
        datasource = datasources(recorded)[0]
        assert isinstance(store.operator, op.Recorded)
        if store.operator.series is None:
            name = rule_name(recorded, interval, self._taken)
            return self._add_new(name, recorded, datasource, interval)
        written = self._existing[store.result].usage.recording
        assert written
        return self._add(store.operator.series, recorded, interval, datasource, **written.labels)

    def _add_new(self, name: str, expr: Expr, datasource: str, interval: int) -> Selection:
        self._taken.add(name)
        selection = self._add(Selection(name), expr, interval, datasource)
        self.new.add(selection)
        return selection

    def _add(
        self, selection: Selection, expr: Expr, interval: int, datasource: str, /, **labels: str
    ) -> Selection:
        selection = replace(selection, datasource=datasource)
        series = ceil(Estimator.of(self._workload.facts).shape(expr).series)
        self.rules[selection] = Rule(selection, expr, promql(expr), interval, series, labels)
        return selection


def _interval(store: Computation) -> int:
    assert store.layout is not None
    return store.layout.step


def _names_in_use(workload: Workload) -> set[str]:
    names = {read.metric or "" for read in selections_in(*(q.expr for q in workload.queries))}
    names |= {rule.usage.recording.metric for rule in workload.written if rule.usage.recording}
    return names.union(*map(names_in, unparsed_texts(workload)))


def _fills_gaps(root: Expr) -> bool:
    """Whether a missing value would show as some other value, as under `or vector(0)`."""
    operators = (expr.operator for expr in walk(root))
    names = {o.name for o in operators if isinstance(o, op.Binary | op.Function)}
    return not names.isdisjoint({"or", "unless", "absent"})


def _expression(
    plan: Plan, query: Query, book: _RuleBook, needs_now: bool
) -> tuple[Expr, set[Selection]]:
    """The query with a selector in the place of each read of a rule, and those rules."""
    exprs: dict[int, Expr] = {}
    selectors: dict[int, Expr] = {}  # the reads that differ from their result only by a name
    rules = set()

    def inputs(index: int) -> tuple[int, ...]:
        return () if _is_read(plan.nodes[index]) else plan.nodes[index].inputs

    for index in postorder([plan.roots[query.id]], inputs):
        node = plan.nodes[index]
        computation = node.computation
        if not isinstance(read := computation.operator, op.ReadRecorded):
            blind = _drops_name(read)
            operands = (selectors[n] if blind and n in selectors else exprs[n] for n in node.inputs)
            exprs[index] = Expr(read, tuple(operands))
            continue
        store = plan.nodes[node.inputs[0]].computation
        series = book.series[store]
        rules.add(series)
        stream = Expr(op.Scan(replace(series, matchers=series.matchers + read.matchers)))
        values = Expr(op.Latest(Window(plan.workload.deployment.lookback)), (stream,))
        # This needs no stale marker, but finds nothing while the newest evaluation is under way.
        last = values if needs_now else _over("last_over_time", Window(_interval(store)), stream)
        if panel_windows(computation.result):
            tick = book.tick(store) if needs_tick(computation) else None
            rules |= {tick} if tick else set()
            values = Expr(op.Binary("or", matching=Matching()), (_mean(stream, tick, query), last))
        elif comes_and_goes(computation.result):
            values = last
        if not (read.regroup or book.rules[series].labels or panel_windows(computation.result)):
            selectors[index] = values
        exprs[index] = Expr(_regrouping(read, store), (values,))
    return exprs[plan.roots[query.id]], rules


def _is_read(node: Node) -> bool:
    return isinstance(node.computation.operator, op.ReadRecorded)


def _mean(stream: Expr, tick: Selection | None, query: Query) -> Expr:
    """Of what was recorded during the panel's step, so that zooming out skips nothing.

    With a tick, a series counts as zero while it does not exist. Zoomed in, a step may hold no
    evaluation, and then there is no mean.
    """
    assert query.usage.zoom
    step = PanelWindow(query.usage.zoom.step, variable="__interval")
    if tick is None:
        return _over("avg_over_time", step, stream)
    # Replicas may each have a tick, and `scalar` takes only one series.
    counts = Expr(op.Aggregate("max"), (_over("count_over_time", step, Expr(op.Scan(tick))),))
    evaluations = Expr(op.Function("scalar"), (counts,))
    return Expr(op.Binary("/"), (_over("sum_over_time", step, stream), evaluations))


def _over(function: str, window: Window, stream: Expr) -> Expr:
    return Expr(op.Function(function), (Expr(op.Range(window), (stream,)),))


def _regrouping(read: op.ReadRecorded, store: Computation) -> op.Aggregate:
    """What gives the result's own labels. With one series in each group, it only takes away."""
    assert isinstance(store.operator, op.Recorded)
    match store.result.inputs[0].operator:
        case op.Aggregate(_, grouping) as top if combiner := combiner_of(top):
            outer = read.regroup or op.Aggregate(combiner, grouping)
        case _:
            outer = op.Aggregate("sum", EVERY_LABEL)
    keys = Grouping(store.operator.static_labels, without=True).then(outer.grouping)
    return replace(outer, grouping=keys)


def _drops_name(operator: op.Operator) -> bool:
    """Whether it gives the same whatever its inputs' series are called."""
    match operator:
        case op.Aggregate(_, grouping):
            return not operator.definition.selects and not grouping.keeps(NAME_LABEL)
        case op.Binary(_, _, matching):
            named = (*matching.key.labels, *matching.include) if matching else ()
            return operator.definition.drops_name and NAME_LABEL not in named
        case op.Function(name):
            return name in ("histogram_quantile", "scalar", op.NEGATE)
        case _:
            return False
