"""Stage 3, and the checks that every selected plan goes through."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isclose
from time import monotonic

from planner.errors import InvariantError
from planner.ir.options import Search
from planner.ir.plan import Plan
from planner.optimizer.accuracy.check import Verdict, check_accuracy
from planner.optimizer.budget import Budget
from planner.optimizer.cost.plan_cost import Costed, fixed_cost
from planner.optimizer.physical.space import Pruned, Selection, Space
from planner.optimizer.selection.dominance import prune
from planner.optimizer.selection.exhaustive import exhaustive
from planner.optimizer.selection.feasibility import safest
from planner.optimizer.selection.infeasible import Infeasibility, explain, over_budget
from planner.optimizer.selection.prices import price
from planner.optimizer.selection.search import Found, search
from planner.optimizer.validation.plan import validate_plan


@dataclass(frozen=True, slots=True)
class Selected:
    plan: Plan
    cost: float
    accuracy: Mapping[str, Verdict]
    found: Found
    origins: Sequence[str]
    """For each node, the rule that added it."""
    costed: Costed


@dataclass(frozen=True, slots=True)
class Outcome:
    """There is a selected plan exactly when no query is infeasible."""

    selected: Selected | None
    infeasible: Mapping[str, Infeasibility]
    pruned: Mapping[int, Pruned]
    method: Search
    seconds: float


@dataclass(frozen=True, slots=True)
class Unchecked:
    plan: Plan
    found: Found
    origins: Sequence[str]


def select(
    space: Space,
    *,
    method: Search,
    time_limit: float,
    work_limit: float = inf,
    ignore_accuracy: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    started = monotonic()
    budget = Budget(started + time_limit, work_limit)
    chosen, pruned = choose(space, method, budget, progress, ignore_accuracy=ignore_accuracy)
    if not isinstance(chosen, Unchecked):
        return Outcome(None, chosen, pruned, method, monotonic() - started)
    selected = checked(chosen.plan, chosen.found, chosen.origins, ignore_accuracy=ignore_accuracy)
    return Outcome(selected, {}, pruned, method, monotonic() - started)


def choose(
    space: Space,
    method: Search,
    budget: Budget,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    ignore_accuracy: bool,
) -> tuple[Unchecked | Mapping[str, Infeasibility], Mapping[int, Pruned]]:
    """A plan that is yet to be `checked`, or why queries have none. With it, what was pruned."""
    workload = space.memo.workload
    prices = price(space)
    left = prune(space, prices)
    # Where every root is exact, so is every plan, and the search needs none to fall back on.
    firsts = {query: roots[0] for query, roots in left.roots.items() if roots}
    exact = not any(left.candidates[n].metric for roots in left.roots.values() for n in roots)
    safe, problems = (Selection(firsts, {}), {}) if exact else safest(left, prices)
    infeasible = {
        query.id: over_budget(problems[query.id])
        if query.id in problems
        else explain(query, workload)
        for query in workload.queries
        if query.id not in safe.roots
    }
    if infeasible:
        return infeasible, left.pruned

    if method is Search.MILP:
        found = search(left, prices, safe, budget, progress)
        fixed = fixed_cost(workload)
        found = replace(
            found, objective=found.objective + fixed, lower_bound=found.lower_bound + fixed
        )
    else:
        selection, cost, tried = exhaustive(space, ignore_accuracy=ignore_accuracy)
        if selection is None:
            raise InvariantError("stage3", "exhaustive search found no plan where one is known")
        found, left = Found(selection, cost, cost, plans_tried=tried), space.without({})

    plan = space.plan(found.selection, workload)
    origins = [space.candidates[n].logical.origin for n in found.selection.reached()]
    return Unchecked(plan, found, origins), left.pruned


def checked(
    plan: Plan,
    found: Found,
    origins: Sequence[str],
    *,
    ignore_accuracy: bool,
    may_cost_less: bool = False,
) -> Selected:
    for problem in validate_plan(plan):
        raise InvariantError("stage3", f"the selected plan is invalid: {problem}")
    costed = Costed(plan)
    cost, accuracy = costed.total, check_accuracy(plan)
    if may_cost_less and cost < found.objective:
        found = replace(found, objective=cost)
    if not isclose(cost, found.objective, rel_tol=1e-9):
        raise InvariantError("stage3", f"the objective is {found.objective}, and plan_cost {cost}")
    for query, verdict in accuracy.items():
        if verdict.problem and not ignore_accuracy:
            raise InvariantError("stage3", f"query {query} misses its target: {verdict.problem}")
    return Selected(plan, cost, accuracy, found, origins, costed)
