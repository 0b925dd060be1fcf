"""The search: each component by dynamic programming where that is exact, else by MILP."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import fsum
from time import monotonic

from planner.ir.workload import Query
from planner.optimizer.budget import Budget, OutOfTimeError
from planner.optimizer.physical.space import Selection, Space
from planner.optimizer.selection.components import Component, components
from planner.optimizer.selection.feasibility import accuracy_problem
from planner.optimizer.selection.milp import Formulation
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.shares import shares
from planner.optimizer.selection.trees import chain_bounds, cheapest_trees, only_trees
from planner.sketches import size_rank

SCALE = 1e6
"""What a component's known plan weighs. HiGHS gives wrong optima when costs are far from this."""
SIZE_TIE, NODE_TIE, ORDER_TIE = 1e-2, 1e-3, 1e-4
"""Weights that settle ties: the smaller sketch, then fewer nodes, then the earlier candidate."""
_SOLVING = 5
"""About how many times longer a component takes to solve than its first plan takes to find."""


@dataclass(frozen=True, slots=True)
class Found:
    selection: Selection
    objective: float
    lower_bound: float
    optimal: bool = True
    components: int = 1
    solves: int = 0
    variables: int = 0
    plans_tried: int = 0


def search(
    space: Space,
    prices: Prices,
    safe: Selection,
    budget: Budget,
    progress: Callable[[int, int], None],
) -> Found:
    """`safe` meets every target, and stands in where a component's cheapest trees do not."""
    parts = components(space)
    steps = [_settle(space, component, prices, safe, budget) for component in parts]
    found = list(map(next, steps))  # Each has a good plan before any has a proof.
    for done, step in enumerate(steps):
        progress(done, len(parts))
        found[done] = next(step, found[done])
    return Found(
        # Components meet only in what reads no data, where any of their choices will do.
        Selection(
            {query: root for each in found for query, root in each.selection.roots.items()},
            {n: each.selection.inputs[n] for each in found for n in each.selection.reached()},
        ),
        fsum(each.objective for each in found),
        fsum(each.lower_bound for each in found),
        all(each.optimal for each in found),
        len(found),
        sum(each.solves for each in found),
        sum(each.variables for each in found),
    )


def _settle(
    space: Space, component: Component, prices: Prices, safe: Selection, budget: Budget
) -> Iterator[Found]:
    """A plan found with no solver, and then, unless that is optimal, the best that time allows."""
    numbers, started = component.numbers, monotonic()
    # Queries that ask the same of the same candidates need only one answer.
    alike: dict[object, Query] = {}
    twin = {
        query.id: alike.setdefault((space.roots[query.id], query.target), query).id
        for query in component.queries
    }
    queries = list(alike.values())

    def for_all(selection: Selection) -> Selection:
        return Selection({q: selection.roots[twin[q]] for q in twin}, selection.inputs)

    unshared = cheapest_trees(space, numbers, prices).cost
    reference = fsum(min(unshared[root] for root in space.roots[q.id]) for q in queries)
    scale = SCALE / (reference or max(prices.node[number] for number in numbers) or 1.0)
    weights = _weights(space, numbers, prices, scale)

    if (known := _cheapest(space, queries, numbers, weights)) is None:
        known = Selection({query.id: safe.roots[query.id] for query in queries}, safe.inputs)
    elif not _has_choice(space, queries, numbers) or (
        len(queries) == 1 and only_trees(space, numbers)
    ):
        cost = prices.total(known)
        yield Found(for_all(known), cost, cost)
        return

    def by_shares(known: Selection) -> tuple[Selection, float]:
        split = shares(space, queries, numbers, weights)
        chains = chain_bounds(space, numbers, split)
        bound = fsum(min(chains[root] for root in space.roots[q.id]) for q in queries)
        shared = _cheapest(space, queries, numbers, split)
        return min(filter(None, (known, shared)), key=prices.total), bound

    def unproven(known: Selection, bound: float, variables: int = 0) -> Found:
        cost = prices.total(known)
        ties = fsum(weights.node[number] - prices.node[number] * scale for number in numbers)
        lower_bound = min(cost, max(0.0, bound - ties) / scale)
        return Found(for_all(known), cost, lower_bound, False, 1, int(variables > 0), variables)

    effort, ceiling = monotonic() - started, weights.total(known) * (1 + 1e-9)
    # Shares are worth their time only if the solver may not get its own.
    pressed = budget.seconds < _SOLVING * effort * len(space.producers) / len(numbers)
    known, bound = by_shares(known) if pressed else (known, 0.0)
    yield unproven(known, bound)

    budget = replace(budget, deadline=budget.deadline - 2 * effort)  # for what follows the solver
    variables = 0
    with suppress(OutOfTimeError):
        budget.check()
        chains = chain_bounds(space, numbers, weights)
        bound = max(bound, *(min(chains[root] for root in space.roots[q.id]) for q in queries))
        allowed = [number for number in numbers if chains[number] <= ceiling]
        formulation = Formulation(space, budget.watch(queries), allowed, weights)
        solution = formulation.program.solve(
            budget.seconds, solvable=formulation.complete, work=budget.work
        )
        variables = len(formulation.program.cost)
        bound = max(bound, solution.lower_bound) if formulation.complete else bound
        if solution.values is not None:
            solved = formulation.selection(solution.values, numbers)
            if solution.optimal and formulation.complete:
                cost = formulation.objective(solution.values, prices)
                yield Found(for_all(solved), cost, cost, solves=1, variables=variables)
                return
            known = min(known, solved, key=prices.total)
    known, shared_bound = (known, 0.0) if pressed else by_shares(known)
    yield unproven(known, max(bound, shared_bound), variables)


def _cheapest(
    space: Space, queries: Sequence[Query], numbers: Sequence[int], prices: Prices
) -> Selection | None:
    """Each query's cheapest tree, if all of those meet their targets."""
    trees = cheapest_trees(space, numbers, prices)
    found = Selection({q.id: trees.cheapest(space.roots[q.id]) for q in queries}, trees.inputs)
    return None if any(accuracy_problem(space, query, found) for query in queries) else found


def _has_choice(space: Space, queries: Sequence[Query], numbers: Sequence[int]) -> bool:
    slots = [space.roots[query.id] for query in queries]
    slots += [options for number in numbers for options in space.producers[number]]
    reads_data = any(query.expr.reads_data for query in queries)
    return reads_data and any(len(options) > 1 for options in slots)


def _weights(space: Space, numbers: Sequence[int], prices: Prices, scale: float) -> Prices:
    """Prices on the solver's scale. Rounding makes them the same whatever the unit of cost."""
    weights = prices.converted(numbers, lambda cost: float(f"{cost * scale:.11g}"))
    node = {}
    for order, number in enumerate(numbers):
        size = space.candidates[number].computation.size
        tie = NODE_TIE + ORDER_TIE * order / len(numbers)
        tie += SIZE_TIE * (1 + size_rank(size)) if size else 0.0
        node[number] = weights.node[number] + tie
    return Prices(node, weights.retention)
