"""Add a recording rule, and read a result from its series.

    sum(rate(x{job="$job"}[5m]))  =>  sum(R{job="$job"}), where R records sum by (job) (rate(x[5m]))

A rule knows no variables, so it records by the labels that they filter on. Results that do the
same work on one metric are also offered one rule for them all.

Precondition: the filter and the regrouping are identities, as for `rollup`, and the rule's series
give its result back. `quantile(0.9, x{job=~"$job"})` cannot be put together from a quantile for
each job, and a recorded `x > 0` has lost the name `x`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.panel_windows import as_recorded
from planner.analysis.statistics import combiner_of
from planner.ir.deployment import Engine
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.implication import common, narrowing
from planner.ir.plan import Computation
from planner.ir.reads import Read, below
from planner.ir.selection import HISTOGRAM_KEY, Grouping
from planner.optimizer.memo.memo import Memo
from planner.optimizer.prometheus.capabilities import Prometheus, is_join
from planner.optimizer.prometheus.clocks import reads_clock
from planner.optimizer.prometheus.recordings import recordable
from planner.optimizer.rules.joins import variable_filter, without_variables
from planner.optimizer.rules.recording_reads import parts_of, reading, reads, work_of
from planner.optimizer.rules.rollup import finer
from planner.optimizer.rules.rule import BoundHit, Rule


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    wanted = _wanted(memo)
    alike: dict[Hashable, list[Expr]] = defaultdict(list)
    for result in wanted:
        alike[work_of(as_recorded(result))].append(result)

    stores: dict[Expr, set[int]] = defaultdict(set)
    own: dict[Expr, Expr] = {}
    for members in alike.values():
        for readers in [*([member] for member in members), *([members] if members[1:] else [])]:
            recorded = _covering([as_recorded(reader) for reader in readers])
            store = Expr(op.Recorded(), (recorded,))
            served = [each for each in readers if reading(each, store, 1)]
            if len(served) >= min(2, len(readers)) and recordable(recorded):
                stores[store].update(*(wanted[each] for each in served))
                own.setdefault(served[0], recorded)
    return reads(memo.groups, stores, own)


def _wanted(memo: Memo) -> dict[Expr, set[int]]:
    """The results worth recording, and the intervals that their readers could use."""
    engine, usual = Prometheus.of(memo.workload), memo.workload.deployment.evaluation_interval
    places = _where_it_can_pay(memo)
    wanted: dict[Expr, set[int]] = defaultdict(set)
    for query in memo.workload.queries:
        if query.id in engine.holds:
            continue
        top, interval = query.schedule.demand, min(usual, engine.longest_interval(query))
        for result, demand in postorder([Read(query.expr, top)], below):
            if result in places and demand == top:
                division = parts_of(result)
                for part in (result, *(division.operands if division else ())):
                    wanted[part].add(interval)
    return {each: wanted[each] for each in sorted(wanted, key=lambda e: (e.text, e.key))}


def _where_it_can_pay(memo: Memo) -> set[Expr]:
    """Where values are folded or meet the time, and the top of each run of joins. A threshold or
    a change of units is left in the query, where it is seen and can be edited."""
    inner = Prometheus.of(memo.workload).inner_joins
    return {
        expr
        for expr in memo.groups
        if _folds(expr) or _meets_the_time(expr) or (is_join(expr) and expr not in inner)
    }


def _folds(expr: Expr) -> bool:
    """Whether its own operator makes one value of many: across series, or over time."""
    match expr.operator:
        case op.Aggregate():
            return True
        case op.Function(series_key=key) if key == HISTOGRAM_KEY:
            return True
        case _:
            return any(operand.type is ValueType.MATRIX for operand in expr.inputs)


def _meets_the_time(expr: Expr) -> bool:
    """What is beneath `time() - max(x)` can only be recorded with it."""
    return expr.folds and any(not e.reads_data and reads_clock(e) for e in expr.inputs)


def _covering(results: Sequence[Expr]) -> Expr:
    """The same work with no variables, on all of their series, and by every label that one of them
    groups or filters on. Whether each can be read from it is for `reading` to say."""
    first = results[0]
    combines = combiner_of(first.operator) is not None
    values = first.inputs[0] if combines else first
    chains = [chain for e in results if (chain := chain_of(e.inputs[0] if combines else e))]
    filtered: set[str] = set()
    if chains:
        shared = common([chain.selection for chain in chains])
        wide = replace(shared, matchers=tuple(m for m in shared.matchers if not m.parameters))
        filtered = {m.label for chain in chains for m in narrowing(chain.selection, wide) or ()}
        values = chains[0].over(wide)
    else:
        joins = (e.inputs[0] if combines else e for e in results)
        filtered = {matcher.label for join in joins for matcher in variable_filter(join) or ()}
        values = without_variables(values)
    if not combines:
        return values
    aggregates = [
        result.operator for result in results if isinstance(result.operator, op.Aggregate)
    ]
    grouping = Grouping(tuple(filtered))
    for aggregate in aggregates:
        grouping = finer(grouping, aggregate.grouping)
    return Expr(replace(aggregates[0], grouping=grouping), (values,))


NEW_RECORDINGS = Rule(
    "new_recordings",
    "pass2",
    "With engine prometheus, adds a recording rule and reads a result from its series.",
    _offers,
    engine=Engine.PROMETHEUS,
)
