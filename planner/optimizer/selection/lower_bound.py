"""A lower bound on the cost of every plan in a space, from a second solver.

SCS solves the linear relaxation roughly. Its objective is no bound, but any duals give one: for
min c·x with Ax = b, Gx ≤ h and 0 ≤ x ≤ 1, and any λ and μ ≥ 0, every feasible x costs at least
−λ·b − μ·h + Σ min(0, c + Aᵀλ + Gᵀμ). That holds however early SCS stops.
"""

import warnings
from math import fsum

from planner.optimizer.cost.plan_cost import fixed_cost
from planner.optimizer.physical.space import Space
from planner.optimizer.selection.components import components
from planner.optimizer.selection.milp import Formulation
from planner.optimizer.selection.prices import price
from planner.optimizer.selection.program import Program

MAX_ITERATIONS = 2_000
MAX_ENTRIES = 200_000
"""A larger program would take SCS minutes, and adds nothing to the bound."""
_MOST_WORK = 100_000_000
"""Iterations times entries."""
_CEILING = 4.0
"""No variable is charged more than this many plans. A lower price cannot raise the bound, and
prices far apart stall SCS."""


def lower_bound(space: Space, near: float, iterations: int = MAX_ITERATIONS) -> float:
    """At true prices, with nothing pruned. Every query must have a plan.

    `near` is about what a plan costs. It scales the program, so it affects only how tight the
    bound is.
    """
    prices = price(space)
    formulations = (
        Formulation(space, queries, component.numbers, prices)
        for component in components(space)
        if (queries := [query for query in component.queries if query.expr.reads_data])
    )
    # A program that leaves some plans out says nothing of them.
    return fixed_cost(space.memo.workload) + fsum(
        dual_bound(formulation.program, near or 1.0, iterations)
        for formulation in formulations
        if formulation.complete
    )


def dual_bound(program: Program, unit: float, iterations: int = MAX_ITERATIONS) -> float:
    """For a program with no negative cost."""
    import cvxpy
    import numpy as np

    entries = len(program.equal.values) + len(program.at_most.values)
    if entries > MAX_ENTRIES:
        return 0.0
    iterations = min(iterations, _MOST_WORK // (entries or 1))
    cost = np.minimum(np.array(program.cost) / unit, _CEILING)
    equal, at_most = program.matrix(program.equal), program.matrix(program.at_most)
    b, h = np.array(program.equal.bounds), np.array(program.at_most.bounds)
    x = cvxpy.Variable(len(cost), bounds=[0, 1])
    rows = [equal @ x == b, at_most @ x <= h]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        cvxpy.Problem(cvxpy.Minimize(cost @ x), rows).solve(
            solver=cvxpy.SCS, max_iters=iterations, eps_abs=1e-6, eps_rel=1e-6
        )
    if any(row.dual_value is None for row in rows):
        return 0.0
    free, signed = rows[0].dual_value, np.maximum(rows[1].dual_value, 0.0)
    reduced = cost + equal.T @ free + at_most.T @ signed
    bound = float(np.minimum(reduced, 0.0).sum() - free @ b - signed @ h)
    return max(0.0, bound) * unit
