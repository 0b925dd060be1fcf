"""Prunes candidates that some optimal plan is sure to do without."""

from collections import defaultdict
from dataclasses import replace
from math import isfinite

from planner.ir import operators as op
from planner.ir.plan import Lifetime, Timing
from planner.ir.reasons import PruneReason
from planner.physical.space import Pruned, Space
from planner.selection.prices import Prices
from planner.selection.trees import cheapest_trees

_MARGIN = 1 + 1e-9
_ROOT = -1


def prune(space: Space, prices: Prices) -> Space:
    pruned: dict[int, Pruned] = {}
    for find in (_uncostable, _needless_ingestion, _outbid):
        space = space.without(find(space, prices))
        pruned |= space.pruned
    return replace(space, pruned=dict(sorted(pruned.items())))


def _uncostable(space: Space, prices: Prices) -> dict[int, Pruned]:
    overflowed = [number for number, cost in prices.node.items() if not isfinite(cost)]
    overflowed += [reader for (reader, _), cost in prices.retention.items() if not isfinite(cost)]
    return dict.fromkeys(overflowed, Pruned(PruneReason.UNCOSTABLE))


def _needless_ingestion(space: Space, _: Prices) -> dict[int, Pruned]:
    """Only folding samples into panes gains from running at ingestion time.

    Everything above that can move to query-time upkeep together, at the same work, provided that
    results may be kept there and that ingestion-time CPU is no cheaper.
    """
    deployment = space.memo.workload.deployment
    if not deployment.keep_results or deployment.unit_costs.ingestion_weight < 1:
        return {}
    numbers = {space.candidates[number]: number for number in space.producers}
    pruned = {}
    for each, number in numbers.items():
        computation = each.computation
        scans = any(
            isinstance(e.operator, op.Scan) for e in (computation.result, *computation.operands)
        )
        if each.placement.timing is Timing.INGESTION and not scans:
            lifetime = each.placement.lifetime if computation.is_store else Lifetime.ONE_EVALUATION
            later = replace(each.placement, timing=Timing.QUERY, lifetime=lifetime)
            if (twin := numbers.get(replace(each, placement=later))) is not None:
                pruned[number] = Pruned(PruneReason.DOMINATED, twin)
    return pruned


def _outbid(space: Space, prices: Prices) -> dict[int, Pruned]:
    """A candidate is outbid by an exact one that serves all of its consumers, and whose whole
    tree costs less than what dropping the candidate is sure to save."""
    slots: dict[int, set[tuple[int, ...]]] = defaultdict(set)
    consumers: dict[int, set[tuple[int, int]]] = defaultdict(set)
    inputs = [(_ROOT, tuple(space.roots.values())), *space.producers.items()]
    for consumer, of in inputs:
        for position, options in enumerate(of):
            for each in options:
                slots[each].add(options)
                consumers[each].add((consumer, position))

    whole = cheapest_trees(space, space.producers, prices).cost
    saved: dict[int, float] = {}
    pruned = {}
    for number, of in space.producers.items():
        saved[number] = prices.node[number] + sum(
            min(
                saved.get(each, 0.0) + prices.retention.get((number, each), 0.0)
                if len(consumers[each]) == 1
                else 0.0
                for each in options
            )
            for options in of
        )
        rivals = [
            each
            for each in set.intersection(*map(set, slots[number]))
            if whole[each] * _MARGIN < saved[number] and _stands_in(space, each)
        ]
        if rivals:
            best = min(rivals, key=lambda each: (round(whole[each] / saved[number], 9), each))
            pruned[number] = Pruned(PruneReason.DOMINATED, best)
    return pruned


def _stands_in(space: Space, number: int) -> bool:
    """A sketch could change a query's error, and a store's price depends on its readers."""
    each = space.candidates[number]
    return each.metric is None and each.computation.size is None and not each.computation.is_store
