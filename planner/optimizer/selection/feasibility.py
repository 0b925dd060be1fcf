"""The most accurate selection. If it misses a query's target, every selection does."""

from dataclasses import replace
from math import fsum

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.workload import Query
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.accuracy.tolerance import estimate_error
from planner.optimizer.physical.space import Selection, Space
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.trees import cheapest_trees


def accuracy_problem(space: Space, query: Query, selection: Selection) -> str | None:
    root = selection.roots[query.id]
    if space.candidates[root].metric is None:
        return None
    alone = replace(space.memo.workload, queries=(query,))
    plan = space.plan(Selection({query.id: root}, selection.inputs), alone)
    return check_accuracy(plan)[query.id].problem


def safest(space: Space, prices: Prices) -> tuple[Selection, dict[str, str]]:
    """A selection for every query that can have one, and for each other with roots, its problem.

    Every contract is monotone, so giving each input its least error serves all queries at once.
    """
    # Error is priced so high that cost only settles ties. Any one δ puts sizes in order.
    estimator = Estimator.of(space.memo.workload.facts)
    memory = (cost for stores in prices.retention.values() for cost in stores.values())
    price = 1e9 * (fsum(prices.node.values()) + fsum(memory)) or 1.0
    penalties = {
        number: {
            state: price * estimate_error(size, each.computation.result, 0.01, estimator).up
            for state in space.below(number)
            if (size := space.candidates[state].computation.size)
        }
        for number in space.producers
        for each in [space.candidates[number]]
        if each.metric and isinstance(each.computation.operator, op.SummaryEstimate)
    }
    edges = {**prices.retention, **penalties}
    trees = cheapest_trees(space, space.producers, Prices(prices.node, edges))
    inputs = trees.inputs

    roots: dict[str, int] = {}
    problems: dict[str, str] = {}
    for query in space.memo.workload.queries:
        for root in sorted(space.roots[query.id], key=trees.cost.__getitem__):
            problem = accuracy_problem(space, query, Selection({query.id: root}, inputs))
            if problem is None:
                roots[query.id] = root
                problems.pop(query.id, None)
                break
            problems.setdefault(query.id, problem)
    return Selection(roots, inputs), problems
