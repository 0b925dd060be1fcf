"""A sparse mixed-integer program, and the one call to its solver."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf, isfinite

from planner.errors import InvariantError

Terms = Iterable[tuple[int, float]]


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

    def solve(self, seconds: float) -> Solution:
        import cvxpy
        import numpy as np
        from scipy.sparse import csr_array

        count = len(self.cost)
        v = cvxpy.Variable(count, integer=np.array(self.binary).nonzero(), bounds=[0, 1])

        def left(rows: Rows) -> cvxpy.Expression:
            entries = (rows.values, (rows.rows, rows.columns))
            return csr_array(entries, shape=(len(rows.bounds), count)) @ v

        problem = cvxpy.Problem(
            cvxpy.Minimize(np.array(self.cost) @ v),
            [left(self.equal) == self.equal.bounds, left(self.at_most) <= self.at_most.bounds],
        )
        with warnings.catch_warnings():
            # Stopping at the time limit is reported through the status, not as a warning.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(
                solver=cvxpy.HIGHS,
                time_limit=seconds,
                mip_rel_gap=0.0,
                mip_abs_gap=0.0,
                mip_feasibility_tolerance=1e-8,
            )
        if problem.status not in (cvxpy.OPTIMAL, cvxpy.USER_LIMIT):
            raise InvariantError(
                "stage3", f"the solver calls a solvable component {problem.status}"
            )
        info = problem.solver_stats.extra_stats
        found = v.value is not None and isfinite(info.objective_function_value)
        return Solution(
            v.value.tolist() if found else None,
            problem.status == cvxpy.OPTIMAL,
            info.mip_dual_bound if isfinite(info.mip_dual_bound) else -inf,
        )
