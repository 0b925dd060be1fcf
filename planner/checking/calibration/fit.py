"""The non-negative unit costs that best explain some timings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from planner.arrays import Floats
from planner.errors import InvariantError
from planner.ir.deployment import UnitCosts
from planner.ir.plan import Plan
from planner.optimizer.cost.plan_cost import node_costs

TIMED = tuple(
    each.name
    for each in fields(UnitCosts)
    if each.name not in ("keep_byte_second", "ingestion_weight", "fetch_sample")
    and not each.name.startswith("clickhouse_")
)
"""The unit costs that are times of the bundled runtime. The others are choices, or a server's."""

_REFINEMENTS = 20
_LEAST_CERTAINTY = 2.0
"""A cost is identified if it is this many standard errors from zero, or from its default."""


@dataclass(frozen=True, slots=True)
class Timing:
    """One run of one node: how much it does of each of `TIMED`, and its CPU milliseconds."""

    amounts: Sequence[float]
    measured: float


@dataclass(frozen=True, slots=True)
class Fit:
    costs: Mapping[str, float]
    """Those that were identified."""
    errors: Mapping[str, float]
    """The standard error of each."""
    unidentified: Mapping[str, str]
    """Why each of the others was not."""
    overhead: float
    """What a run of any node takes besides. The cost model has no such term."""
    ratios: Floats
    """For each timing, fitted over measured: with the overhead, and defaults where needed."""
    rank_correlation: float


def amounts_of(plan: Plan) -> Floats:
    """For each node, how much it does each second of each of `TIMED`.

    CPU cost is linear in the unit costs, so this is its cost with one at 1 and the others at 0.
    """
    free, workload = UnitCosts(**dict.fromkeys(TIMED, 0.0)), plan.workload
    columns = []
    for name in TIMED:
        deployment = replace(workload.deployment, unit_costs=replace(free, **{name: 1.0}))
        priced = replace(plan, workload=replace(workload, deployment=deployment))
        columns.append([each.cpu for each in node_costs(priced)])
    return np.array(columns).T


def fit(timings: Sequence[Timing]) -> Fit:
    """Errors are relative, so that a slow operator has no more say than a quick one."""
    from scipy.stats import spearmanr

    amounts = np.array([timing.amounts for timing in timings])
    measured = np.array([timing.measured for timing in timings])
    used = np.flatnonzero(amounts.any(axis=0))
    # Without a term of its own, the interpreter's overhead would swell the unit costs.
    design = np.column_stack([amounts[:, used], np.ones(len(timings))])
    solution = _least_squares(design / measured[:, None], np.ones(len(timings)))
    for _ in range(_REFINEMENTS):
        # Gauss-Newton on the logarithm of each ratio, so that half counts as much as double.
        expected = np.maximum(design @ solution, measured / 1000)
        rows, misses = design / expected[:, None], np.log(expected / measured)
        solution = (solution + _least_squares(rows, 1 - misses)) / 2
    spreads = _standard_errors(rows, misses)

    costs, errors = {}, {}
    unidentified = dict.fromkeys(TIMED, "nothing that was timed uses it")
    for column, cost, spread in zip(used, solution.tolist(), spreads.tolist(), strict=False):
        name = TIMED[column]
        # One that is lost in the noise is still known to be small, which its default may not be.
        if max(cost, abs(cost - getattr(UnitCosts(), name))) > _LEAST_CERTAINTY * spread:
            costs[name], errors[name] = cost, spread
            del unidentified[name]
        else:
            unidentified[name] = "the timings fit both zero and the default"
    prices = UnitCosts(**costs)
    modelled = amounts @ np.array([getattr(prices, name) for name in TIMED]) + solution[-1]
    correlation = float(spearmanr(modelled, measured).statistic)
    return Fit(costs, errors, unidentified, float(solution[-1]), modelled / measured, correlation)


def _least_squares(rows: Floats, targets: Floats) -> Floats:
    import cvxpy

    # Amounts span many orders of magnitude, and SCS needs columns of one size.
    norms = np.linalg.norm(rows, axis=0)
    scaled = cvxpy.Variable(len(norms), nonneg=True)
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares((rows / norms) @ scaled - targets)))
    problem.solve(solver=cvxpy.SCS, eps_abs=1e-8, eps_rel=1e-8)
    if scaled.value is None:
        raise InvariantError("calibration", f"SCS ended with the status {problem.status}")
    # What is within the solver's tolerance of the bound is on it.
    solution: Floats = np.where(scaled.value > 1e-6, scaled.value, 0.0) / norms
    return solution


def _standard_errors(rows: Floats, residuals: Floats) -> Floats:
    """Each cost's error comes from how well the timings that bear on it are fitted (HC2).

    Costs that always occur in one proportion get huge ones.
    """
    norms = np.linalg.norm(rows, axis=0)
    rows, width = rows / norms, len(norms)
    inverse = np.linalg.inv(rows.T @ rows + 1e-13 * np.eye(width))
    influence = rows @ inverse
    leverage = np.minimum((influence * rows).sum(axis=1), 0.999)
    # No clock is exact, so even a perfect fit is given a little noise.
    variances = np.maximum(residuals**2, 1e-8) / (1 - leverage)
    squares = np.maximum(variances @ influence**2, 1e-8 * inverse.diagonal())
    errors: Floats = np.sqrt(squares) / norms
    return errors
