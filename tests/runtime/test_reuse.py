"""Plans that reuse work give the baseline's answers and the baseline's failures."""

from unittest.mock import Mock

import pytest

from planner.frontend.promql import lower
from planner.ir.plan import Size, Timing
from planner.ir.selection import Grouping
from planner.optimizer.rules import identities
from planner.runtime import chunks, stores
from planner.runtime.engine import run
from planner.runtime.errors import EvaluationError
from tests.runtime.running import cells, every, workload_of
from tests.runtime.wiring import (
    END,
    ON_AND_OFF_EDGES,
    SAMPLES,
    SEVERAL_STEPS,
    START,
    agree,
    filtered,
    from_panes,
    from_ragged,
    layout,
    read_from_state,
    regrouped,
    united,
    wired,
    with_states_as_panes,
)

EXACT_KLL = Size("kll", 1000)
"""It holds every value of these tests."""
FUNCTIONS = [
    f"{name}_over_time" for name in ("sum", "count", "min", "max", "avg", "stdvar", "last")
] + ["irate", "increase", "changes", "resets", "deriv"]


@pytest.mark.parametrize("window", ["[20s]", "[33s]", "[2m] offset 12s"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_ragged_windows(function, window):
    query = f"{function}(a{window})"
    read, state = read_from_state(query)
    agree(query, read, *from_ragged(state, layout(20)))


@pytest.mark.parametrize("upkeep", Timing)
@pytest.mark.parametrize("query", ["a", "timestamp(a)", "rate(a[95s])", "absent_over_time(c[1m])"])
def test_ragged_windows_on_panes_with_a_phase(query, upkeep):
    read, state = read_from_state(query)
    agree(query, read, *from_ragged(state, layout(30, 5)), upkeep=upkeep)


@pytest.mark.parametrize(("cut", "width"), [(from_panes, 5), (from_ragged, 7)])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_windows_from_the_totals_of_chunks(function, cut, width, monkeypatch):
    monkeypatch.setattr(chunks, "_SMALL", 0)  # So few series would all be in one chunk.
    monkeypatch.setattr(stores, "_total", total := Mock(wraps=stores._total))
    query = f"{function}(a[200s] offset 10s)"
    read, state = read_from_state(query)
    agree(query, read, *cut(state, layout(width)), schedules=[ON_AND_OFF_EDGES])
    assert total.called


def test_a_ragged_window_of_sketches():
    query = "quantile_over_time(0.7, a[70s])"
    read, state = read_from_state(query, "kll")
    agree(query, read, *from_ragged(state, layout(20)), size=EXACT_KLL)


def test_ddsketch_is_the_same_however_a_window_is_cut():
    query = "quantile_over_time(0.7, a[70s])"
    read, state = read_from_state(query, "ddsketch")
    workload, size = workload_of((query, SEVERAL_STEPS)), Size("ddsketch", 0.01)
    whole, ragged = (
        [cells(a.result, step) for a in run(plan, SAMPLES, START, END) for step in range(13)]
        for plan in (
            wired(workload, read, size=size),
            wired(workload, read, *from_ragged(state, layout(20)), size=size),
        )
    )
    assert any(whole)
    assert ragged == [pytest.approx(each, nan_ok=True) for each in whole]


@pytest.mark.parametrize("matchers", ['z="x"', 'z=""', 'z!~"x|w",i!="1"'])
def test_filters(matchers):
    query = f"increase(a{{{matchers}}}[1m])"
    read, state = read_from_state(query)
    vector, stream = read.result, state.inputs[0].inputs[0]
    agree(query, filtered(vector))
    agree(query, read, filtered(state))
    agree(query, filtered(stream))
    agree(query, read, *from_ragged(state, layout(20)), filtered(stream), upkeep=Timing.INGESTION)


@pytest.mark.parametrize("name", ["sum", "count", "min", "max", "avg", "stddev"])
@pytest.mark.parametrize("grouping", ["", "by (z)", "without (i)"])
def test_states_regroup_and_unite(name, grouping):
    query = f"{name} {grouping} (a)"
    read, state = read_from_state(query)
    agree(query, read, regrouped(state, Grouping(without=True)))
    agree(query, read, united(state))


def test_sketches_regroup_and_unite():
    query = "quantile by (i) (0.4, a)"
    read, state = read_from_state(query, "kll")
    agree(query, read, regrouped(state, Grouping(("i", "z"))), size=EXACT_KLL)
    agree(query, read, united(state), size=EXACT_KLL)


def test_the_states_of_different_series_unite():
    read, state = read_from_state("rate(a[1m])")
    agree("rate(a[1m])", read, united(state))


@pytest.mark.parametrize(
    "query",
    [
        "a",
        "avg by (z) (a)",
        "topk by (z) (1, a)",
        "sum(a)",
        "count by (i) (a)",
        "min by (__name__) (a)",
        "max without (z) (a)",
        "group(a)",
    ],
)
def test_vectors_unite(query):
    agree(query, united(lower(query)))


@pytest.mark.parametrize("grouping", ["", "by (z)", "without (z)", "by (__name__, i)"])
@pytest.mark.parametrize(
    ("outer", "inner"), [("sum", "sum"), ("sum", "count"), ("min", "min"), ("max", "max")]
)
def test_a_group_of_windows_is_one_state(outer, inner, grouping):
    query = f"{outer} {grouping} ({inner}_over_time(a[1m]))"
    read = identities.fused(lower(query))
    (state,) = read.operands
    agree(query, read)
    agree(query, read, *from_panes(state, layout(15)), schedules=[ON_AND_OFF_EDGES])
    agree(query, read, *from_ragged(state, layout(25)))


def test_panes_keep_states_that_were_regrouped_from_finer_panes():
    query = "sum(sum_over_time(a[90s]))"
    read = identities.fused(lower(query))
    coarse = with_states_as_panes(from_ragged(read.operands[0], layout(30)))
    finer = regrouped(coarse[-1].operands[0], Grouping(("z",)))
    agree(query, read, *coarse, finer, *from_panes(finer.operands[0], layout(10)))


@pytest.mark.parametrize("upkeep", Timing)
def test_wide_panes_from_narrow_ones(upkeep):
    query = "increase(a[100s])"
    read, state = read_from_state(query)
    wide = with_states_as_panes(from_ragged(state, layout(40)))
    agree(query, read, *wide, *from_panes(wide[-1].operands[0], layout(10)), upkeep=upkeep)


@pytest.mark.parametrize("arrange", [list, with_states_as_panes])
def test_a_failed_step_fails_just_the_windows_that_hold_it(arrange):
    query = "sum_over_time((a * on(z) group_left b)[50s:5s])"
    read, state = read_from_state(query)
    ways = arrange(from_ragged(state, layout(20)))
    assert agree(query, read, *ways, schedules=[every(5)]) == list(range(305, 355, 5))


def test_filters_and_unions_pass_failures_on():
    narrow, whole = lower('topk by (z) (NaN, a{z="x"})'), lower("topk by (z) (NaN, a)")
    for way in (filtered(narrow), united(whole)):
        workload = workload_of((way.result.text, ON_AND_OFF_EDGES))
        results = {type(a.result) for a in run(wired(workload, way), SAMPLES, START, END)}
        assert results == {EvaluationError}
