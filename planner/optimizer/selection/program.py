"""A sparse mixed-integer program, and the calls to its solver."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from math import ceil, inf, isfinite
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
    # Branching closes these small gaps sooner than the search for good first solutions does.
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
    "mip_detect_symmetry": False,
}
_SMALL = 100_000
_WHEN_SMALL = {"presolve": "off", "simplex_dual_edge_weight_strategy": 1}
"""Presolving and steepest-edge pricing pay only in a relaxation with more variables than that."""
_ITERATIONS_PER_NODE = 1000
"""What a node of branch and bound counts for."""
_MOST = 2**31 - 1


@dataclass
class Rows:
    """Row `i` has the entries from `starts[i]` up to `starts[i + 1]`. No row has a column twice."""

    starts: list[int] = field(default_factory=lambda: [0])
    columns: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)

    def add(self, terms: Terms, bound: float = 0.0) -> None:
        row: dict[int, float] = defaultdict(float)
        for column, value in terms:
            row[column] += value
        self._append(row, row.values(), bound)

    def balance(self, more: list[int], less: list[int]) -> None:
        """The sum of some variables less the sum of others, against 0."""
        columns = more + less
        if len(set(columns)) < len(columns):
            self.add([*((each, 1.0) for each in more), *((each, -1.0) for each in less)])
        else:
            self._append(columns, [1.0] * len(more) + [-1.0] * len(less), 0.0)

    def _append(self, columns: Iterable[int], values: Iterable[float], bound: float) -> None:
        self.columns += columns
        self.values += values
        self.starts.append(len(self.columns))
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

    def variables(self, count: int) -> list[int]:
        """That many which are continuous and free of cost."""
        first = len(self.cost)
        self.cost += [0.0] * count
        self.binary += [False] * count
        return list(range(first, first + count))

    def solve(self, seconds: float, *, solvable: bool = True, work: float = inf) -> Solution:
        """The relaxation nearly always comes out whole, and then it is the optimum.

        `work` is counted as iterations times rows, and so ends a solve alike on every machine.
        """
        deadline, rows = monotonic() + seconds, len(self.equal.bounds) + len(self.at_most.bounds)
        iterations = work / rows
        relaxed = self._relaxed(deadline, solvable, iterations)
        if relaxed.values is None or all(
            min(value, 1 - value) < _WHOLE for value in compress(relaxed.values, self.binary)
        ):
            return relaxed
        solution = self.solve_whole(deadline, solvable, iterations / _ITERATIONS_PER_NODE)
        return replace(solution, lower_bound=max(solution.lower_bound, relaxed.lower_bound))

    def matrix(self, rows: Rows) -> Any:
        from scipy.sparse import csr_array

        entries = (rows.values, rows.columns, rows.starts)
        return csr_array(entries, shape=(len(rows.bounds), len(self.cost)))

    def _relaxed(self, deadline: float, solvable: bool, iterations: float) -> Solution:
        options = {"simplex_iteration_limit": int(min(iterations, _MOST))}
        solver = self._loaded(options | _WHEN_SMALL if len(self.cost) < _SMALL else options)
        if _finishes(solver, deadline, solvable):
            return Solution(solver.getSolution().col_value, True, solver.getObjectiveValue())
        return Solution(None, False, -inf)

    def solve_whole(self, deadline: float, solvable: bool, nodes: float = inf) -> Solution:
        from highspy import HighsVarType

        solver = self._loaded(_HIGHS | {"mip_max_nodes": ceil(min(nodes, _MOST))})
        whole = list(compress(range(len(self.cost)), self.binary))
        solver.changeColsIntegrality(len(whole), whole, [HighsVarType.kInteger.value] * len(whole))
        if _finishes(solver, deadline, solvable):
            return Solution(solver.getSolution().col_value, True, solver.getObjectiveValue())
        info, solution = solver.getInfo(), solver.getSolution()
        found = solution.value_valid and isfinite(info.objective_function_value)
        bound = info.mip_dual_bound if info.valid and isfinite(info.mip_dual_bound) else -inf
        return Solution(solution.col_value if found else None, False, bound)

    def _loaded(self, options: Mapping[str, object]) -> Any:
        """HiGHS is called directly, since loading cvxpy takes longer than most searches do."""
        import numpy as np
        from highspy import Highs, HighsStatus

        solver: Any = Highs()  # type: ignore[no-untyped-call]
        count, none = len(self.cost), np.empty(0, dtype=np.int32)
        for option in {"output_flag": False, **options}.items():
            if solver.setOptionValue(*option) == HighsStatus.kError:
                raise InvariantError("stage3", f"the solver refuses the option {option}")
        solver.addCols(count, self.cost, np.zeros(count), np.ones(count), 0, none, none, none)
        for rows in (self.equal, self.at_most):
            lower = rows.bounds if rows is self.equal else np.full(len(rows.bounds), -inf)
            entries = len(rows.values), rows.starts[:-1], rows.columns, rows.values
            if solver.addRows(len(rows.bounds), lower, rows.bounds, *entries) == HighsStatus.kError:
                raise InvariantError("stage3", "the solver refuses the program's rows")
        return solver


def _finishes(solver: Any, deadline: float, solvable: bool) -> bool:
    from highspy import HighsModelStatus as Status

    solver.setOptionValue("time_limit", max(0.0, deadline - monotonic()))
    solver.run()
    status = solver.getModelStatus()
    expected = Status.kOptimal, Status.kTimeLimit, Status.kIterationLimit, Status.kSolutionLimit
    if solvable and status not in expected:
        raise InvariantError("stage3", f"the solver calls a solvable program {status.name}")
    return bool(status == Status.kOptimal)
