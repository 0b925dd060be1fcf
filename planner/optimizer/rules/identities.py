"""The identities by which one result follows from others.

Each holds for every input, NaN and the infinities included, up to rounding and the order of ties.
The validator does not use them: it checks what they give by its own means.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from planner import operators as op
from planner.analysis.chains import chain_of, rows_of
from planner.analysis.statistics import accumulator_for, combiner_of, top_count
from planner.ir.expr import Expr, ValueType
from planner.ir.implication import implies, splitting_label
from planner.ir.plan import Computation
from planner.ir.selection import EVERY_LABEL, METADATA_LABELS, Grouping, Matcher, Matching, Rows
from planner.ir.time import NO_END, SECOND, Grid, Window

_FILTERABLE = (ValueType.STREAM, ValueType.VECTOR, ValueType.STATE)
_OVER_TIME = {
    ("sum", "sum_over_time"),
    ("sum", "count_over_time"),
    ("min", "min_over_time"),
    ("max", "max_over_time"),
}


def is_filter(result: Expr, source: Expr, matchers: tuple[Matcher, ...]) -> bool:
    """Whether `result` is the series of `source` that pass `matchers`."""
    narrow, wide = chain_of(result), chain_of(source)
    if not (narrow and wide and narrow.skeleton == wide.skeleton and result.type in _FILTERABLE):
        return False
    wanted, given = narrow.selection.matchers, wide.selection.matchers + matchers
    return (
        not isinstance(result.operator, op.Steps)
        and all(wide.keeps(matcher.label) for matcher in matchers)
        and all(implies(wanted, each) for each in given)
        and all(implies(given, each) for each in wanted)
    )


def regrouped(result: Expr, source: Expr) -> Computation | None:
    """A coarser grouping from a finer one. An average or a quantile rolls up only as a state."""
    if result.inputs != source.inputs or result == source:
        return None
    match result.operator, source.operator:
        case op.Aggregate(name, coarse), op.Aggregate(finer, fine) if name == finer:
            if (combiner := combiner_of(result.operator)) and fine.refines(coarse):
                return Computation(result, op.Aggregate(combiner, coarse), (source,))
        case op.SummaryAgg(summary, Grouping() as coarse), op.SummaryAgg(held, Grouping() as fine):
            if summary == held and fine.refines(coarse):
                return Computation(result, op.Regroup(coarse), (source,))
        case _:
            pass
    return None


def smaller_top(result: Expr, source: Expr) -> Computation | None:
    """The best k of a group are among the best k or more of each of its parts."""
    match result.operator, source.operator:
        case op.Aggregate(name, coarse) as top, op.Aggregate(other, fine) as larger:
            k, more = top_count(top), top_count(larger)
            fits = name == other and k and more and k <= more and fine.refines(coarse)
            if fits and result.inputs == source.inputs and result != source:
                return Computation(result, top, (source,))
        case _:
            pass
    return None


def united(result: Expr, parts: tuple[Expr, ...]) -> Computation | None:
    """A result from the same chain over selections that partition its own."""
    whole, chains = chain_of(result), [chain_of(part) for part in parts]
    if whole is None or result.type not in (ValueType.VECTOR, ValueType.STATE):
        return None
    selections = [chain.selection for chain in chains if chain and chain.skeleton == whole.skeleton]
    label = splitting_label(whole.selection, selections) if len(selections) == len(parts) else None
    if label is None:
        return None
    if whole.keeps(label):
        return Computation(result, op.Union(), parts)
    below = chain_of(result.inputs[0])
    match result.operator:
        case op.SummaryAgg() if below and below.keeps(label):
            return Computation(result, op.Union(), parts)
        case top if below and below.keeps(label) and (combiner := combiner_of(top)):
            return Computation(result, op.Union(combiner), parts)
        case _:
            return None


def scaled(result: Expr) -> Computation | None:
    """`increase` is `rate` times the window, and a positive factor passes through these
    aggregations."""
    above = []
    expr = result
    while isinstance(top := expr.operator, op.Aggregate) and top.name in (
        "sum",
        "avg",
        "min",
        "max",
    ):
        above.append(top)
        (expr,) = expr.inputs
    match expr:
        case Expr(op.Function("rate" | "increase" as name), (Expr(op.Range(window)),)):
            other, sign = ("increase", "/") if name == "rate" else ("rate", "*")
            source = Expr(op.Function(other), expr.inputs)
            for operator in reversed(above):
                source = Expr(operator, (source,))
            return Computation(result, op.Binary(sign, (None, window.length / SECOND)), (source,))
        case _:
            return None


def quotient(result: Expr) -> Computation | None:
    """An average is a sum over a count. Division would drop metadata that is a group's key."""
    parts: list[op.Operator]
    match result.operator:
        case op.Aggregate("avg", keys) if not _may_have_metadata(keys, *result.inputs):
            parts = [op.Aggregate("sum", keys), op.Aggregate("count", keys)]
        case op.Function("avg_over_time"):
            parts = [op.Function("sum_over_time"), op.Function("count_over_time")]
        case _:
            return None
    operands = tuple(Expr(part, result.inputs) for part in parts)
    return Computation(result, op.Binary("/", matching=Matching()), operands)


def _may_have_metadata(keys: Grouping, values: Expr) -> bool:
    match values:
        case Expr(op.Function(keeps_name=False), (Expr(op.Range()),)):
            return False
        case _:
            return any(map(keys.keeps, METADATA_LABELS))


def fused(result: Expr) -> Computation | None:
    """A sum of sums, a minimum of minima or a maximum of maxima, in one step."""
    match result:
        case Expr(op.Aggregate(name, outer) as top, (Expr(inner, (values,)),)):
            pass
        case _:
            return None
    match inner:
        case op.Aggregate(first, keys) if combiner_of(inner) == name:
            return Computation(result, op.Aggregate(first, keys.then(outer)), (values,))
        case op.Function(first) if (name, first) in _OVER_TIME and _of_one_metric(values):
            summary = accumulator_for(inner)
            assert summary is not None
            state = Expr(op.SummaryAgg(summary, EVERY_LABEL.then(outer)), (values,))
            statistic = replace(top, name="count") if first == "count_over_time" else top
            return Computation(result, op.FinalizeExactAccumulator(statistic), (state,))
        case _:
            return None


def fused_heaps(result: Expr, family: str) -> Iterator[tuple[Computation, tuple[Expr, ...]]]:
    """A top-k over sums, from one sketch that adds up each key's weights. Each comes with the
    sums that it stands in for."""
    top = result.operator
    if not isinstance(top, op.Aggregate):
        return
    keys: Grouping | None = None
    values, absorbed = result.inputs[-1], []
    while values.type is ValueType.VECTOR:
        match values:
            case Expr(op.Aggregate("sum", grouping), (below,)):
                pass
            case Expr(op.Aggregate("count", grouping), (below,)) if _is_ones(below):
                pass
            case Expr(op.Function("sum_over_time"), (below,)) if _of_one_metric(below):
                grouping = EVERY_LABEL
            case _:
                return
        absorbed.append(values)
        values, keys = below, grouping.then(keys) if keys else grouping
        summary = op.SummaryAgg(op.Sketch(family, keys), keys.then(top.grouping))
        state = Expr(summary, (values,))
        yield Computation(result, op.SummaryEstimate(top), (state,)), tuple(absorbed)


def _of_one_metric(values: Expr) -> bool:
    """Otherwise two series can be one once their names are dropped, which is an error."""
    return isinstance(values.operator, op.Range) and chain_of(values) is not None


def _is_ones(values: Expr) -> bool:
    rows = rows_of(values)
    return rows is not None and rows == Rows(rows.time)


def without_old_end(window: Window) -> Window | None:
    """A window of whole seconds that has both of its ends, less the old one."""
    both = window.has_new_end and window.length > 1 and window.length % SECOND == 1
    return replace(window, length=window.length - 1) if both else None


def closed(state: Expr) -> Computation | None:
    """A window that has both of its ends, from the window without its old end, and that instant.

    A table's statistics do not depend on the order of its rows, so the two may merge either way.
    """
    match state:
        case Expr(op.SummaryAgg() as summary, (Expr(op.Range(window), stream) as values,)) if (
            rows_of(values) and (inside := without_old_end(window))
        ):
            end = replace(window, length=1, offset=window.offset + inside.length)
            parts = (Expr(summary, (Expr(op.Range(each), stream),)) for each in (end, inside))
            return Computation(state, op.Union(), tuple(parts))
        case _:
            return None


def endless(state: Expr) -> Computation | None:
    """A window that has no new end, from its rows up to now and the later ones."""
    match state:
        case Expr(op.SummaryAgg() as summary, (Expr(op.Range(window), stream) as values,)) if (
            rows_of(values) and not window.has_new_end and (past := window.up_to_now()).length
        ):
            later = replace(window, length=NO_END)
            parts = (Expr(summary, (Expr(op.Range(part), stream),)) for part in (past, later))
            return Computation(state, op.Union(), tuple(parts))
        case _:
            return None


@lru_cache(maxsize=4096)
def panes_of(state: Expr) -> tuple[Expr, Window] | None:
    """The panes from which a window's state can be merged, and that window."""
    match state:
        case Expr(op.SummaryAgg(summary, keys), (Expr(op.Range(window), stream),)):
            return Expr(op.Panes(summary, keys, window.is_instant), stream), window
        case _:
            return None


def one_pane(panes: Expr, width: int) -> Expr:
    """The state of the pane that ends now."""
    assert isinstance(panes.operator, op.Panes)
    summary = op.SummaryAgg(panes.operator.summary, panes.operator.grouping)
    return Expr(summary, (Expr(op.Range(Window(width)), panes.inputs),))


def ragged(state: Expr, layout: Grid) -> Computation | None:
    """A window's state from the whole panes inside it, and the samples at its two ends."""
    if (found := panes_of(state)) is None:
        return None
    (panes, window), width = found, layout.step
    if window.length < width or not state.settled:
        return None
    inside = Expr(op.InnerMerge(window, layout), (panes,))
    oldest = Window(width, window.offset + window.length - width)
    ends = (Expr(op.Range(each), panes.inputs) for each in (oldest, Window(width, window.offset)))
    assert isinstance(panes.operator, op.Panes)
    merge = op.RaggedMerge(window, layout, panes.operator.summary, panes.operator.grouping)
    return Computation(state, merge, (inside, *ends))
