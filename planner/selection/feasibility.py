"""The most accurate selection. If it misses a query's target, every selection does."""

from collections.abc import Iterable
from dataclasses import replace

from planner.accuracy.check import check_accuracy
from planner.accuracy.error import sketch_error
from planner.ir import operators as op
from planner.ir.workload import Query
from planner.physical.space import Selection, Space
from planner.selection.prices import Prices
from planner.selection.trees import cheapest_trees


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
    trees = cheapest_trees(space, space.producers, prices)
    inputs = dict(trees.inputs)
    least: dict[int, float] = {}
    for number, of in space.producers.items():
        each = space.candidates[number]
        least[number] = 0.0
        if each.metric is not None:
            errors = [_errors(space, number, options, least) for options in of]
            inputs[number] = tuple(min(e, key=lambda n: (e[n], trees.cost[n])) for e in errors)
            least[number] = sum(min(e.values()) for e in errors)

    roots: dict[str, int] = {}
    problems: dict[str, str] = {}
    for query in space.memo.workload.queries:
        for root in sorted(space.roots[query.id], key=lambda n: (least[n], trees.cost[n])):
            problem = accuracy_problem(space, query, Selection({query.id: root}, inputs))
            if problem is None:
                roots[query.id] = root
                problems.pop(query.id, None)
                break
            problems.setdefault(query.id, problem)
    return Selection(roots, inputs), problems


def _errors(
    space: Space, consumer: int, options: Iterable[int], least: dict[int, float]
) -> dict[int, float]:
    """A figure for each producer that orders them by error. Any one δ does for that."""
    estimates = isinstance(space.candidates[consumer].computation.operator, op.SummaryEstimate)
    return {
        each: sketch_error(size, 0.01).up if estimates and size else least[each]
        for each in options
        for size in [space.candidates[each].computation.size]
    }
