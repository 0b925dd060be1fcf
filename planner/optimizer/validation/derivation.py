"""Whether a computation gives the result that it claims. No rule is asked.

A step on states or stores must be what its operator is defined to do. A step in a query's own
operators is refused where `algebra` shows it wrong, or where it reads other data. Any other, such
as an identity from a rule of another package, is left for execution to judge.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from planner import operators as op
from planner.analysis.chains import Chain, chain_of, rows_of
from planner.analysis.labels import may_have
from planner.analysis.panel_windows import as_recorded
from planner.analysis.statistics import accumulator_for, state_of, window_of
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.plan import Computation
from planner.ir.reads import Read, below
from planner.ir.selection import EVERY_LABEL, METADATA_LABELS, Grouping, Matcher, Matching
from planner.ir.time import ANY_TIME, SECOND, Demand, Grid, Window
from planner.optimizer.validation.algebra import Form, form_of, merges, narrows_to
from planner.optimizer.validation.partitions import differing_labels, partition, tile
from planner.sketches import FAMILIES


def derivation_problem(computation: Computation) -> str | None:
    """What is wrong with the computation, taken by itself."""
    operator, result = computation.operator, computation.result
    types = tuple(operand.type for operand in computation.operands)
    if not (operator.accepts(types) and _derives(computation)):
        operands = ", ".join(operand.text for operand in computation.operands)
        return f"{operator.describe()} over ({operands}) does not give {result.text}"

    laid_out = operator.has_layout
    if laid_out != (computation.layout is not None):
        return f"{operator.describe()} {'needs a' if laid_out else 'takes no'} window layout"

    state = (result.inputs[0] if isinstance(result.operator, op.InnerMerge) else result).operator
    summary = state.summary if isinstance(state, op.SummaryAgg | op.Panes) else None
    family = summary.family if isinstance(summary, op.Sketch) else None
    if family != (computation.size.family if computation.size else None):
        return f"{operator.describe()} has the wrong kind of sketch parameters"
    if family is not None and family not in FAMILIES:
        return f"there is no sketch family {family}"
    if family and computation.size and FAMILIES[family].has_heap != (computation.size.heap > 0):
        return f"{operator.describe()} has the wrong kind of sketch parameters"
    return None


def _derives(computation: Computation) -> bool:
    operator, result, operands = computation.operator, computation.result, computation.operands
    layout = computation.layout
    as_written = result.inputs == operands and _same(operator, result)
    match operator, operands:
        case op.FinalizeExactAccumulator(), (state,):
            return _finalizes(operator, state, result)
        case op.SummaryEstimate(statistic), (state,):
            return _same(statistic, result) and _estimates(state, result)
        case op.SummaryMerge(window), (panes,):
            return _is_state(result, panes, window)
        case op.InnerMerge(_, own), (Expr(op.Panes(instants=False)),):
            return as_written and own == layout
        case op.RaggedMerge(), (inside, oldest, newest):
            return _merges_ragged(operator, inside, (oldest, newest), result)
        case op.ReadKept(), (Expr(op.KeptSteps(), (kept,)),):
            return result == kept
        case op.KeptSteps(), (kept,):
            return as_written and kept.settled and kept.type in (ValueType.VECTOR, ValueType.SCALAR)
        case op.Recorded(series), _:
            # A rule that exists runs anyway, so a plan gives it no input.
            return _same(operator, result) and operands == (() if series else result.inputs)
        case op.ReadRecorded(), (Expr(op.Recorded(), (recorded,)),):
            return _reads(operator, recorded, as_recorded(result))
        case op.MaterializedView(rollup), ():
            return as_written and layout == Grid(rollup.width * SECOND)
        case op.ReadView(), (Expr(op.MaterializedView(rollup)),):
            select = result.operator
            return isinstance(select, op.AggregateTable) and rollup.answers(select.reading)
        case op.Panes(), (stream,):
            return as_written and stream.settled and stream.type is ValueType.STREAM
        case op.PanesFromStates(), (state,):
            return result.settled and bool(layout and _is_state(state, result, Window(layout.step)))
        case op.KeyFilter(matchers), (source,):
            return _filters(source, matchers, result)
        case op.Regroup(coarse), (Expr(op.SummaryAgg(summary, Grouping() as fine), values),):
            wanted = Expr(op.SummaryAgg(summary, coarse), values)
            return result == wanted and fine != coarse and narrows_to(fine, coarse)
        case op.Union(combine), (_, _, *_):
            return _unites_series(operands, combine, result) or (
                combine is None and _unites_windows(operands, result)
            )
        case _ if as_written:
            return isinstance(operator, op.QueryOperator | op.SummaryAgg)
        case op.Function() | op.Aggregate() | op.Binary(), _:
            return result not in operands and _may_equal(Expr(operator, operands), result)
        case _:
            return False


def _finalizes(finalize: op.FinalizeExactAccumulator, state: Expr, result: Expr) -> bool:
    if (accumulator := accumulator_for(finalize.statistic)) is None:
        return False
    if _same(finalize.statistic, result) and state == state_of(result, accumulator):
        return finalize.window == window_of(result)
    # One state for each group, over all the samples of its series.
    match finalize, state:
        case (
            op.FinalizeExactAccumulator(op.Aggregate(name), None),
            Expr(op.SummaryAgg(summary, Grouping() as keys), (Expr(op.Range()) as values,)),
        ):
            return summary == accumulator and Form(values).folded(name, keys).equals(
                form_of(result)
            )
        case _:
            return False


def _estimates(state: Expr, result: Expr) -> bool:
    match state:
        case Expr(op.SummaryAgg(op.Sketch(name, keys), groups), (values,)):
            family = FAMILIES.get(name)
        case _:
            return False
    if family is None or not family.answers(result.operator):
        return False
    if state == family.state(result):
        return True
    # A heap adds up each key's weights by itself.
    return (
        family.has_heap
        and keys is not None
        and isinstance(result.operator, op.Aggregate)
        and groups == keys.then(result.operator.grouping)
        and form_of(values).folded("sum", keys).equals(form_of(result.inputs[-1]))
    )


def _is_state(state: Expr, panes: Expr, window: Window) -> bool:
    """Whether it is what the panes hold of a window."""
    match state, panes:
        case (
            Expr(op.SummaryAgg(summary, keys), (Expr(op.Range(own), stream),)),
            Expr(op.Panes(held, held_keys, instants), held_stream),
        ):
            alike = (summary, keys, own, stream) == (held, held_keys, window, held_stream)
            return alike and instants == window.is_instant
        case _:
            return False


def _merges_ragged(merge: op.RaggedMerge, inside: Expr, ends: Sequence[Expr], state: Expr) -> bool:
    window, width = merge.window, merge.layout.step
    match inside, ends:
        case (
            Expr(op.InnerMerge() as inner, (panes,)),
            (Expr(op.Range(oldest), stream), Expr(op.Range(newest), again)),
        ):
            return (
                state.settled
                and _is_state(state, panes, window)
                and state.operator == op.SummaryAgg(merge.summary, merge.grouping)
                and inner == op.InnerMerge(window, merge.layout)
                and stream == again == panes.inputs
                and oldest.length == newest.length == width <= window.length
                and oldest.at is newest.at is None
                and newest.offset == window.offset
                and oldest.offset + width == window.offset + window.length
            )
        case _:
            return False


def _reads(read: op.ReadRecorded, recorded: Expr, result: Expr) -> bool:
    selected = result
    if read.regroup:
        selected = Expr(recorded.operator, result.inputs)
        if not form_of(Expr(read.regroup, (selected,))).equals(form_of(result)):
            return False
    if selected == recorded:
        return not read.matchers
    filters = _filters if chain_of(recorded) else _may_filter_join
    return filters(recorded, read.matchers, selected)


def _may_filter_join(source: Expr, matchers: tuple[Matcher, ...], result: Expr) -> bool:
    """Whether they differ by just these matchers, on labels that no aggregation above drops."""

    def below(pair: tuple[Expr, Expr]) -> Iterable[tuple[Expr, Expr]]:
        return zip(pair[0].inputs, pair[1].inputs, strict=False)

    added: dict[tuple[Expr, Expr], set[Matcher]] = {}
    for pair in postorder([(source, result)], below):
        added[pair] = {test for operands in below(pair) for test in added[operands]}
        match pair[0].operator, pair[1].operator:
            case op.Scan(wide), op.Scan(narrow):
                added[pair] = set(narrow.matchers) - set(wide.matchers)
                if narrow != replace(wide, matchers=(*wide.matchers, *added[pair])):
                    return False
            case one, other if repr(one) != repr(other):
                return False
            case op.Aggregate(_, keys), _ if not all(keys.keeps(t.label) for t in added[pair]):
                return False
            case _:
                pass
    return added[source, result] == set(matchers)


def _filters(source: Expr, matchers: tuple[Matcher, ...], result: Expr) -> bool:
    narrow, wide = chain_of(result), chain_of(source)
    return (
        narrow is not None
        and wide is not None
        and narrow.skeleton == wide.skeleton
        and result.type in (ValueType.STREAM, ValueType.VECTOR, ValueType.STATE)
        and not isinstance(result.operator, op.Steps)
        and all(_keeps_apart(wide, test.label) for test in matchers)
        and partition(narrow.selection.matchers, [wide.selection.matchers + matchers])
    )


def _unites_series(parts: Sequence[Expr], combine: str | None, result: Expr) -> bool:
    whole = chain_of(result)
    if whole is None or result.type not in (ValueType.VECTOR, ValueType.STATE):
        return False
    chains = [c for c in map(chain_of, parts) if c and c.skeleton == whole.skeleton]
    sides = [chain.selection.matchers for chain in (whole, *chains)]
    if len(chains) != len(parts) or not partition(sides[0], sides[1:]):
        return False
    (label,) = differing_labels(sides)
    if _keeps_apart(whole, label):
        return combine is None
    beneath = chain_of(result.inputs[0])
    if not (beneath and _keeps_apart(beneath, label)):
        return False
    if isinstance(result.operator, op.Aggregate):
        return combine is not None and merges(combine, result.operator.name)
    return combine is None and isinstance(result.operator, op.SummaryAgg)


def _keeps_apart(chain: Chain, label: str) -> bool:
    """Whether series that differ in the label never meet."""
    folds = (step for step in chain.operators if isinstance(step, op.Aggregate | op.SummaryAgg))
    return chain.keeps(label) and all((f.grouping or EVERY_LABEL).keeps(label) for f in folds)


def _unites_windows(parts: Sequence[Expr], state: Expr) -> bool:
    """Only a table's states merge in any order."""
    if not (isinstance(state.operator, op.SummaryAgg) and rows_of(state.inputs[0])):
        return False
    windows = []
    for part in (state, *parts):
        match part:
            case Expr(state.operator, (Expr(op.Range(window), stream),)):
                windows += [window] if stream == state.inputs[0].inputs else []
            case _:
                pass
    return len(windows) == 1 + len(parts) and tile(windows[0], windows[1:])


def _may_equal(built: Expr, result: Expr) -> bool:
    if built.type is not result.type:
        return False
    given, wanted = form_of(built), form_of(result)
    if given.values == wanted.values:
        return given.equals(wanted)
    if (average := _is_average(built, result)) is not None:
        return average
    # Of two operators on the same operands, only a sum and a product are known to commute.
    if set(built.inputs) == set(result.inputs):
        return _commutes(built.operator) and _same(built.operator, result)
    return _data_read(built) == _data_read(result)


def _commutes(operator: op.Operator) -> bool:
    match operator:
        case op.Binary("+" | "*", _, matching):
            return not matching or not (matching.many or matching.fill_left != matching.fill_right)
        case _:
            return False


def _is_average(built: Expr, result: Expr) -> bool | None:
    """None unless it divides one fold of the result's values by another."""
    match built, result.operator:
        case Expr(op.Binary("/") as division, (above, beneath)), (
            op.Aggregate("avg") | op.Function("avg_over_time")
        ):
            (values,) = result.inputs
        case _:
            return None
    if not above.inputs == beneath.inputs == result.inputs:
        return None
    keys = result.operator.grouping if isinstance(result.operator, op.Aggregate) else None
    parts = [
        Expr(op.Aggregate(name, keys) if keys else op.Function(f"{name}_over_time"), (values,))
        for name in ("sum", "count")
    ]
    # Division would drop a key such as `__unit__`. A function of a window has done so already.
    has_metadata = may_have(values, "__name__") or not isinstance(values.operator, op.Function)
    drops_key = keys is not None and has_metadata and any(map(keys.keeps, METADATA_LABELS))
    return division.matching == Matching() and [above, beneath] == parts and not drops_key


def _data_read(root: Expr) -> dict[Expr, tuple[int, int]]:
    """For each selection, how recent its newest and its oldest sample are."""
    spans: dict[Expr, tuple[int, int]] = {}
    for expr, demand in postorder([Read(root, Demand(ANY_TIME))], below):
        if isinstance(expr.operator, op.Scan):
            near, far = spans.get(expr, (demand.near, demand.far))
            spans[expr] = min(near, demand.near), max(far, demand.far)
    return spans


def _same(operator: op.Operator, result: Expr) -> bool:
    # Not ==, under which 0.0 is -0.0 and NaN is not NaN.
    return operator is result.operator or repr(operator) == repr(result.operator)
