"""What the two rules for `engine: prometheus` share: who could read which recording."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.panel_windows import as_recorded, is_mean_of_steps
from planner.analysis.statistics import combiner_of
from planner.ir.expr import Expr, ValueType
from planner.ir.implication import narrowing
from planner.ir.plan import Computation
from planner.ir.selection import Matcher
from planner.ir.time import Grid
from planner.operators.windows import panel_windows
from planner.optimizer.rules.identities import is_filter, quotient, regrouped
from planner.optimizer.rules.joins import variable_filter, without_variables
from planner.optimizer.rules.rule import BoundHit

MAX_SOURCES = 32
"""How many recordings of the same work each result tries to filter and regroup."""


def work_of(expr: Expr) -> Hashable:
    """Equal for results that differ at most in their matchers and their last grouping."""
    if isinstance(expr.operator, op.Aggregate) and combiner_of(expr.operator):
        chain = chain_of(expr.inputs[0])
        return expr.operator.name, chain.skeleton if chain else without_variables(expr.inputs[0])
    chain = chain_of(expr)
    return chain.skeleton if chain else without_variables(expr)


def parts_of(expr: Expr) -> Computation | None:
    """An average regroups only as its sum and its count."""
    return quotient(expr) if isinstance(expr.operator, op.Aggregate) else None


def recording(store: Expr, interval: int) -> Computation:
    """A rule at an interval. One that exists runs anyway, so a plan gives it no input."""
    assert isinstance(store.operator, op.Recorded)
    written = Computation.direct(store, layout=Grid(interval))
    return replace(written, operands=()) if store.operator.series else written


def reading(result: Expr, store: Expr, interval: int) -> Computation | None:
    """`result` from a rule's series: those that pass a filter, in coarser groups.

    Where its windows widen, it is the mean of what the rule recorded during the panel's step.
    """
    (recorded,) = store.inputs
    if panel_windows(result) and not is_mean_of_steps(result):
        return None
    fixed = as_recorded(result)
    selected, regroup = fixed, None
    both = (result.operator, recorded.operator)
    if all(isinstance(each, op.Aggregate) for each in both) and repr(both[0]) != repr(both[1]):
        if len(result.inputs) != 1 or len(recorded.inputs) != 1:
            return None
        selected = Expr(recorded.operator, fixed.inputs)
        if (step := regrouped(fixed, selected)) is None:
            return None
        assert isinstance(step.operator, op.Aggregate)
        regroup = step.operator
    if (matchers := _filter(selected, recorded)) is None:
        return None
    return Computation(result, op.ReadRecorded(matchers, regroup), (store,), layout=Grid(interval))


def _filter(selected: Expr, recorded: Expr) -> tuple[Matcher, ...] | None:
    if selected == recorded:
        return ()
    narrow, wide = chain_of(selected), chain_of(recorded)
    if not narrow and without_variables(selected) == recorded:
        return variable_filter(selected)
    matchers = narrowing(narrow.selection, wide.selection) if narrow and wide else None
    return matchers if matchers is not None and is_filter(selected, recorded, matchers) else None


def reads(
    results: Iterable[Expr], stores: Mapping[Expr, Iterable[int]], own: Mapping[Expr, Expr]
) -> Iterator[Computation | BoundHit]:
    """Each way to read a result from a store at one of its intervals, and those stores.

    Whatever the bound, a result is tried on the recording of itself, or of what `own` gives.
    """
    by_work: dict[Hashable, list[Expr]] = defaultdict(list)
    by_result: dict[Expr, list[Expr]] = defaultdict(list)
    for store in sorted(stores, key=_widest_first):
        by_work[work_of(store.inputs[0])].append(store)
        by_result[store.inputs[0]].append(store)

    def direct(result: Expr) -> Iterator[Computation | BoundHit]:
        fixed = as_recorded(result)
        alike = by_work.get(work_of(fixed), [])
        if len(alike) > MAX_SOURCES:
            yield BoundHit(f"the {MAX_SOURCES} widest recordings of the same work", result.text)
        nearest = by_result.get(own.get(result, fixed), [])[:MAX_SOURCES]
        for store in dict.fromkeys([*nearest, *alike[:MAX_SOURCES]]):
            for interval in sorted(stores[store]):
                if read := reading(result, store, interval):
                    yield from (recording(store, interval), read)

    for result in results:
        if result.type is ValueType.VECTOR and result.reads_data:
            yield from direct(result)
            if division := parts_of(result):
                ways = [list(direct(part)) for part in division.operands]
                if all(any(isinstance(each, Computation) for each in way) for way in ways):
                    yield from (division, *ways[0], *ways[1])


def _widest_first(store: Expr) -> tuple[int, str, bytes]:
    chain = chain_of(store.inputs[0])
    return len(chain.selection.matchers) if chain else 0, store.text, store.key
