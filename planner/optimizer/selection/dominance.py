"""Prunes candidates that some optimal plan is sure to do without."""

from collections import defaultdict
from dataclasses import replace
from math import isfinite

from planner.ir.plan import Timing
from planner.ir.reasons import PruneReason
from planner.ir.schedule import Maintenance
from planner.optimizer.physical.ingestion import only_folding_gains_from_ingestion, touches_samples
from planner.optimizer.physical.space import Pruned, Space
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.trees import cheapest_trees

_MARGIN = 1 + 1e-9


def prune(space: Space, prices: Prices) -> Space:
    pruned: dict[int, Pruned] = {}
    for find in (_uncostable, _needless_ingestion, _outbid):
        if found := find(space, prices):
            space = space.without(found)
            pruned |= space.pruned
    return replace(space, pruned=dict(sorted(pruned.items())))


def _uncostable(space: Space, prices: Prices) -> dict[int, Pruned]:
    overflowed = [number for number, cost in prices.node.items() if not isfinite(cost)]
    overflowed += [n for n, of in prices.retention.items() if not all(map(isfinite, of.values()))]
    return dict.fromkeys(overflowed, Pruned(PruneReason.UNCOSTABLE))


def _needless_ingestion(space: Space, _: Prices) -> dict[int, Pruned]:
    if not only_folding_gains_from_ingestion(space.memo.workload.deployment):
        return {}
    placed = [(n, space.candidates[n]) for n in space.producers]
    ingested = {
        candidate.computation.result
        for _, candidate in placed
        if candidate.placement.timing is Timing.INGESTION
        and not touches_samples(candidate.computation)
    }
    twins: dict[object, dict[Timing, int]] = defaultdict(dict)
    for number, candidate in placed:
        at, computation = candidate.placement, candidate.computation
        if (
            computation.result in ingested
            and isinstance(at.context, Maintenance)
            and not touches_samples(computation)
        ):
            index = candidate.logical.index
            same = computation.result, index, candidate.metric, at.context, at.demand
            twins[same][at.timing] = number
    return {
        of[Timing.INGESTION]: Pruned(PruneReason.DOMINATED, of[Timing.QUERY])
        for of in twins.values()
        if len(of) > 1
    }


def _outbid(space: Space, prices: Prices) -> dict[int, Pruned]:
    """A candidate is outbid by an exact one that serves all of its consumers, and whose whole
    tree costs less than what dropping the candidate is sure to save."""
    slots: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    for inputs in (space.roots.values(), *space.producers.values()):
        for options in inputs:
            for option in options:
                slots[option].append(options)

    whole = cheapest_trees(space, space.producers, prices).cost
    alone = dict.fromkeys(space.producers, 0.0)  # what each saves by going with its one consumer
    pruned = {}
    for number, inputs in space.producers.items():
        if memory := prices.retention.get(number):
            below = min(alone[n] + memory[n] if len(slots[n]) == 1 else 0.0 for n in inputs[0])
        else:
            below = sum([min(map(alone.__getitem__, options)) for options in inputs])
        saved = prices.node[number] + below
        first, *others = slots[number]
        if not others:
            alone[number] = saved
        limit = saved / _MARGIN
        alternatives = {each for each in first if whole[each] < limit and _stands_in(space, each)}
        for options in others:
            if alternatives:
                alternatives.intersection_update(options)
        if alternatives:
            best = min(alternatives, key=lambda each: (round(whole[each] / saved, 9), each))
            pruned[number] = Pruned(PruneReason.DOMINATED, best)
    return pruned


def _stands_in(space: Space, number: int) -> bool:
    """A sketch could change a query's error, and a store's price depends on its readers."""
    each = space.candidates[number]
    return each.metric is None and each.computation.size is None and not each.computation.is_store
