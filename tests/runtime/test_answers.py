"""Mistakes that systems which split, cache or pre-aggregate queries have been known to make."""

import pytest

from planner import operators as op
from planner.errors import InfeasibleError
from planner.ir.target import ErrorKind, Target
from planner.runtime.engine import run, run_baseline
from tests.runtime.running import (
    cells,
    compiled,
    every,
    kinds_of_store,
    samples_of,
    stretches,
    workload_of,
)

SAMPLES = samples_of(
    {
        "c": {10: 40, 20: 70, 30: 5, 40: 25},
        "g": {0: 1, 10: 2, 20: 4, 30: 8},
        "h": {10: 1, 20: 2, 30: 4, 40: 8, 50: 16},
        "m p=1 z=a": {10: 3},
        "m p=2 z=a": {10: 9},
        "m p=3 z=b": {10: 2},
    }
)
MERGEABLE = {
    # It rises by 30, 5 and 20 over 30 of the window's 40 seconds.
    "a reset between two panes counts": ("increase(c[40s])", 45, {"": 55 * 40 / 30}),
    "the old end of a window is open": ("sum_over_time(g[20s])", 30, {"": 4 + 8}),
    "overlapping windows count a sample once": ("sum_over_time(h[30s])", 55, {"": 4 + 8 + 16}),
    "an offset is kept": ("sum(h offset 20s)", 55, {"": 4}),
    "topk ranks within each group": (
        "topk by (z) (1, sum_over_time(m[30s]))",
        15,
        {"p=2 z=a": 9, "p=3 z=b": 2},
    ),
    "an outer aggregation is kept": (
        "sum by (z) (max_over_time(m[30s]))",
        15,
        {"z=a": 3 + 9, "z=b": 2},
    ),
    "an empty pane is not zero": ('min_over_time(m{p="1"}[1m])', 45, {"p=1 z=a": 3}),
}
MEDIAN = ("quantile_over_time(0.5, h[40s])", 55, {"": (4 + 8) / 2})
CASES = MERGEABLE | {"a quantile is interpolated": MEDIAN}

# Panes that end on every sample, between samples, and that hold several.
INTERVALS = pytest.mark.parametrize("interval", [5, 10, 20])


def last_answer(runner, subject, at):
    *_, answer = runner(subject, stretches(SAMPLES, 7), 0, at * 1000)
    assert answer.time == at * 1000
    return pytest.approx(cells(answer.result), rel=1e-12)


@INTERVALS
@pytest.mark.parametrize("case", CASES)
def test_with_raw_data(case, interval):
    query, at, answer = CASES[case]
    workload = workload_of((query, every(interval, at)))
    assert last_answer(run_baseline, workload, at) == answer
    assert last_answer(run, compiled(workload), at) == answer


@INTERVALS
@pytest.mark.parametrize("case", MERGEABLE)
def test_over_panes(case, interval):
    query, at, answer = MERGEABLE[case]
    plan = compiled(workload_of((query, every(interval, at)), raw_retained=False))
    assert op.Panes in kinds_of_store(plan)
    assert last_answer(run, plan, at) == answer


@INTERVALS
def test_a_quantile_has_panes_only_as_a_sketch_and_is_still_interpolated(interval):
    query, at, answer = MEDIAN
    with pytest.raises(InfeasibleError):
        compiled(workload_of((query, every(interval, at)), raw_retained=False))
    # KLL holds this few values exactly.
    target = Target(0.01, 0.01, ErrorKind.RANK)
    plan = compiled(workload_of((query, every(interval, at), target), raw_retained=False))
    assert [store.state for store in plan.stores.values()] == [op.Sketch("kll")]
    assert last_answer(run, plan, at) == answer
