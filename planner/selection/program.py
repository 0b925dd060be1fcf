"""A sparse mixed-integer program, and the one call to its solver."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from math import inf, isfinite
from time import monotonic
from typing import Any

from planner.errors import InvariantError

Terms = Iterable[tuple[int, float]]

_WHOLE = 1e-8
_HIGHS = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": _WHOLE,
    # Probing takes time quadratic in the length of an operator chain, and finds nothing here.
    "presolve_rule_off": 1 << 15,
    "mip_heuristic_run_feasibility_jump": False,
}


@dataclass
class Rows:
    rows: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)

    def add(self, terms: Terms, bound: float = 0.0) -> None:
        for column, value in terms:
            self.rows.append(len(self.bounds))
            self.columns.append(column)
            self.values.append(value)
        self.bounds.append(bound)


@dataclass(frozen=True, slots=True)
class Solution:
    values: list[float] | None
    """None if time ran out before the solver had any."""
    optimal: bool
    lower_bound: float


@dataclass
class Program:
    """Minimise cost · v, with `equal` rows at their bounds, `at_most` rows within, 0 ≤ v ≤ 1."""

    cost: list[float] = field(default_factory=list)
    binary: list[bool] = field(default_factory=list)
    equal: Rows = field(default_factory=Rows)
    at_most: Rows = field(default_factory=Rows)

    def variable(self, cost: float = 0.0, *, binary: bool = False) -> int:
        self.cost.append(cost)
        self.binary.append(binary)
        return len(self.cost) - 1

    def solve(self, seconds: float, *, solvable: bool = True) -> Solution:
        """The relaxation nearly always comes out whole, and then it is the optimum."""
        deadline = monotonic() + seconds
        relaxed = self._solve(deadline, solvable, integer=False)
        if relaxed.values is None or all(
            min(value, 1 - value) < _WHOLE for value in compress(relaxed.values, self.binary)
        ):
            return relaxed
        solution = self._solve(deadline, solvable, integer=True)
        return replace(solution, lower_bound=max(solution.lower_bound, relaxed.lower_bound))

    def matrix(self, rows: Rows) -> Any:
        from scipy.sparse import csr_array

        entries = (rows.values, (rows.rows, rows.columns))
        return csr_array(entries, shape=(len(rows.bounds), len(self.cost)))

    def _solve(self, deadline: float, solvable: bool, *, integer: bool) -> Solution:
        import cvxpy
        import numpy as np

        whole = np.array(self.binary).nonzero() if integer else False
        v = cvxpy.Variable(len(self.cost), integer=whole, bounds=[0, 1])
        problem = cvxpy.Problem(
            cvxpy.Minimize(np.array(self.cost) @ v),
            [
                self.matrix(self.equal) @ v == self.equal.bounds,
                self.matrix(self.at_most) @ v <= self.at_most.bounds,
            ],
        )
        with warnings.catch_warnings():
            # Stopping at the time limit is reported through the status, not as a warning.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=cvxpy.HIGHS, time_limit=max(0.0, deadline - monotonic()), **_HIGHS)
        if problem.status == cvxpy.OPTIMAL:
            return Solution(v.value.tolist(), True, problem.value)
        if problem.status != cvxpy.USER_LIMIT and solvable:
            raise InvariantError("stage3", f"the solver calls a solvable program {problem.status}")
        if not integer or problem.status != cvxpy.USER_LIMIT:
            return Solution(None, False, -inf)
        info = problem.solver_stats.extra_stats
        found = v.value is not None and isfinite(info.objective_function_value)
        bound = info.mip_dual_bound if isfinite(info.mip_dual_bound) else -inf
        return Solution(v.value.tolist() if found else None, False, bound)
