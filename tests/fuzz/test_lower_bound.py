"""The bound from SCS's duals is a true bound, and a close one."""

import pytest

from planner.optimizer.selection.lower_bound import dual_bound, lower_bound
from planner.optimizer.selection.program import Program
from tests.building import NO_RAW, planned, workload

WORKLOADS = {
    "shared panes": lambda: workload("sum_over_time(x[5m])", "sum_over_time(x[1h])"),
    "two components": lambda: workload("sum(rate(a[5m]))", "max(b)", "vector(1)"),
    "a sketch": lambda: workload(
        "quantile_over_time(0.9, x[1h])", accuracy={"max_error": 0.01}, deployment=NO_RAW
    ),
}


def triangle():
    """Cover a triangle's edges with its corners: halves cost 1.5, and whole corners 2."""
    program = Program()
    a, b, c = (program.variable(1.0, binary=True) for _ in range(3))
    for edge in ((a, b), (b, c), (a, c)):
        program.at_most.add(((corner, -1.0) for corner in edge), -1.0)
    program.equal.add([(a, 1.0), (b, -1.0)])
    return program


@pytest.mark.parametrize("unit", [0.5, 1.0, 100.0])
def test_the_bound_is_the_relaxations_optimum(unit):
    assert 1.5 - 1e-3 <= dual_bound(triangle(), unit) <= 1.5 + 1e-9


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_bound_is_close_and_holds_however_early_the_solver_stops(name):
    run = planned(WORKLOADS[name]())
    cost = run.outcome.selected.cost
    bounds = [lower_bound(run.space, cost, iterations) for iterations in (2, 5, 30, 2000)]
    assert all(0 <= bound <= cost * (1 + 1e-9) for bound in bounds)
    assert bounds[-1] >= 0.99 * cost


@pytest.mark.parametrize("error", [1e-6, 1e6])
def test_a_bad_guess_at_the_cost_only_loosens_the_bound(error):
    run = planned(WORKLOADS["shared panes"]())
    cost = run.outcome.selected.cost
    assert 0 <= lower_bound(run.space, cost * error) <= cost * (1 + 1e-9)
