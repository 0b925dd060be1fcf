"""What the two rules for `engine: prometheus` share: who could read which recording."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping

from planner.ir import operators as op
from planner.ir.chains import chain_of
from planner.ir.expr import Expr, ValueType
from planner.ir.panel_windows import as_recorded
from planner.ir.plan import Computation
from planner.optimizer.identities import COMBINERS, quotient
from planner.optimizer.prometheus.recordings import reading, recording
from planner.optimizer.rules.rule import BoundHit

MAX_SOURCES = 32
"""How many recordings of the same work each result tries to filter and regroup."""


def work_of(expr: Expr) -> Hashable:
    """Equal for results that differ at most in their matchers and their last grouping."""
    if isinstance(expr.operator, op.Aggregate) and expr.operator.name in COMBINERS:
        chain = chain_of(expr.inputs[0])
        return expr.operator.name, chain.skeleton if chain else expr.inputs[0]
    chain = chain_of(expr)
    return chain.skeleton if chain else expr


def parts_of(expr: Expr) -> Computation | None:
    """An average regroups only as its sum and its count."""
    return quotient(expr) if isinstance(expr.operator, op.Aggregate) else None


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
