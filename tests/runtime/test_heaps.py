"""The top-k sketches. Their hashes are fixed, so every test here is deterministic."""

import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from planner import operators as op
from planner.checking.answers import judge
from planner.frontend.promql import lower
from planner.ir.plan import Size
from planner.ir.selection import EVERY_LABEL, Grouping
from planner.ir.time import Grid, Window
from planner.optimizer.rules import identities
from planner.runtime.apply import apply
from planner.runtime.engine import run
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.sketches import FAMILIES
from tests.building import ROOT, workload
from tests.runtime.running import cells, samples_of
from tests.runtime.wiring import (
    ON_AND_OFF_EDGES,
    agree,
    from_panes,
    from_ragged,
    layout,
    read_from_state,
    regrouped,
    united,
    wired,
)

HEAPS = [name for name, family in FAMILIES.items() if family.has_heap]
BY_GROUP = Grouping(("group",))
WEIGHTS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "heavy-tailed": lambda rng, shape: rng.pareto(1.1, (shape[0], 1)) * rng.random(shape),
    "constant": lambda rng, shape: np.ones(shape),
    "mixed signs": lambda rng, shape: rng.normal(size=(shape[0], 1)) + rng.normal(size=shape),
}


def table(weights, groups=1):
    """A series for each row, with a sample each second from 1s."""
    count, seconds = weights.shape
    labels = [(("group", str(row % groups)), ("row", str(row))) for row in range(count)]
    times = np.tile(np.arange(1, seconds + 1) * 1000, count)
    return Samples.gather(labels, np.repeat(np.arange(count), seconds), times, weights.ravel())


def sketched(samples, size, panes):
    """Each group's sketch of all the samples, merged from so many panes."""
    end = int(samples.times.max())
    frame = Frame(np.arange(1, panes + 1) * end // panes, end, end, 0, size, Grid(end // panes))
    held = apply(op.Panes(op.Sketch(size.family, EVERY_LABEL), BY_GROUP), [samples], frame)
    if panes == 1:
        return held
    return apply(op.SummaryMerge(Window(end)), [held], replace(frame, times=frame.times[-1:]))


def top(k, states):
    statistic = op.Aggregate("topk", BY_GROUP, (float(k), None))
    return apply(op.SummaryEstimate(statistic), [states], Frame(states.times, 0, 0))


def rows_of(vector):
    return np.array([int(dict(labels)["row"]) for labels in vector.labels])


def shares_of_error(weights, groups, size, panes):
    """The error of every key, as a share of its group's total absolute weight."""
    reported = top(size.heap, sketched(table(weights, groups), size, panes))
    rows, sums = rows_of(reported), weights.sum(axis=1)
    totals = np.bincount(np.arange(len(sums)) % groups, np.abs(sums))
    return (reported.values[:, 0] - sums[rows]) / totals[rows % groups]


@pytest.mark.parametrize("panes", [1, 4])
@pytest.mark.parametrize("width", [16, 128])
@pytest.mark.parametrize(
    ("family", "kind"),
    [
        (family, kind)
        for family in HEAPS
        for kind in WEIGHTS
        if kind != "mixed signs" or not FAMILIES[family].needs_non_negative
    ],
)
def test_the_stated_bound_holds(family, kind, width, panes):
    weights = WEIGHTS[kind](np.random.default_rng(width), (5000, 4))
    errors = shares_of_error(weights, 10, Size(family, width, 500), panes)
    assert len(errors) == 5000
    assert np.mean(np.abs(errors) > 1e-9) > 0.5, "collisions must really happen"
    for delta in (0.3, 0.01, 1e-6):
        assert np.mean(np.abs(errors) > FAMILIES[family].error(width, delta)) <= delta
    if FAMILIES[family].needs_non_negative:
        assert errors.min() > -1e-12


@pytest.mark.parametrize(
    ("family", "chance"),
    # A light key is off where the heavy one meets it in all 7 rows, or with one sign in 4 or more.
    [
        ("count_min_heap", 0.5**7),
        ("count_sketch_heap", 2 * sum(math.comb(7, n) * 3 ** (7 - n) for n in range(4, 8)) / 4**7),
    ],
)
def test_rows_are_independent(family, chance):
    weights = np.zeros((20_000, 1))
    weights[0] = 1
    off = np.count_nonzero(shares_of_error(weights, 1, Size(family, 2, 20_000), 1))
    assert abs(off - 20_000 * chance) < 5 * math.sqrt(20_000 * chance)


@pytest.mark.parametrize("family", HEAPS)
def test_merging_adds_counters(family):
    samples = table(np.random.default_rng(0).integers(9, size=(300, 6)).astype(float), 3)
    whole, merged = (top(100, sketched(samples, Size(family, 16, 100), n)) for n in (1, 6))
    assert list(cells(merged).items()) == list(cells(whole).items())


@pytest.mark.parametrize("family", HEAPS)
def test_a_merged_heap_is_estimated_again(family):
    # Each pane's heap has one key, and the second key's total is in both panes' counters.
    states = sketched(table(np.array([[5.0, 0.0], [4.0, 3.0]])), Size(family, 1000, 1), 2)
    assert cells(top(1, states)) == {"group=0 row=1": 7}


@pytest.mark.parametrize("panes", [1, 2])
@pytest.mark.parametrize("family", HEAPS)
def test_weights_that_are_not_finite_spoil_no_other_key(family, panes):
    inf, nan = math.inf, math.nan
    samples = table(np.array([[nan, 0], [0, -inf], [inf, -inf], [1, 2], [0, inf]]))
    # With a width of 1, every key shares every counter.
    reported = top(5, sketched(samples, Size(family, 1, 5), panes))
    assert rows_of(reported).tolist() == [4, 3, 1, 0, 2]
    np.testing.assert_array_equal(reported.values[:, 0], [inf, 3, -inf, nan, nan])


@pytest.mark.parametrize("family", HEAPS)
def test_a_nan_is_remembered_when_the_heap_is_full(family):
    samples = table(np.array([[math.nan, 9], [2, 1], [1, 0]]))
    assert cells(top(1, sketched(samples, Size(family, 1000, 1), 2))) == {"group=0 row=1": 3}


@pytest.mark.parametrize("family", HEAPS)
def test_a_sketch_is_as_small_as_what_it_holds(family):
    widest = Size(family, max(FAMILIES[family].parameters), 20)
    assert sketched(table(np.ones((3, 1))), widest, 1).state.nbytes < 400
    narrow = Size(family, 8, 20)
    few, many = (sketched(table(np.ones((n, 1))), narrow, 1).nbytes for n in (500, 5000))
    assert few == many


def crowded():
    samples = samples_of({f"m i={n}": {1: n} for n in range(99)})
    return [cells(top(5, sketched(samples, Size(family, 4, 5), 1))) for family in HEAPS]


def test_estimates_are_the_same_in_another_process():
    printed = subprocess.check_output(
        [sys.executable, "-c", "from tests.runtime.test_heaps import crowded; print(crowded())"],
        cwd=ROOT,
        env={**os.environ, "PYTHONHASHSEED": "1"},
        text=True,
    )
    assert printed.strip() == str(crowded())


@pytest.mark.parametrize("family", HEAPS)
@pytest.mark.parametrize(
    "query", ["topk(2, a)", "topk by (i) (1, a)", "topk without (i, z) (9, sum_over_time(a[1m]))"]
)
def test_with_no_collisions_the_answer_is_exact_and_in_order(query, family):
    read, state = read_from_state(query, family)
    options = {"size": Size(family, 100_000, 9), "in_order": True}
    agree(query, read, **options)
    agree(query, read, regrouped(state, EVERY_LABEL), **options)
    agree(query, read, united(state), **options)


@pytest.mark.parametrize("family", HEAPS)
@pytest.mark.parametrize(
    "query",
    [
        "topk by (z) (2, sum_over_time(a[1m]))",
        "topk(3, sum by (i) (sum_over_time(a[1m])))",
        "topk by (__name__) (3, sum by (__name__, i) (a))",
    ],
)
def test_a_fused_sketch_adds_up_each_key(query, family):
    *_, (read, _) = identities.fused_heaps(lower(query), family)
    (state,) = read.operands
    options = {"size": Size(family, 100_000, 6), "in_order": True}
    agree(query, read, **options)
    agree(query, read, united(state), **options)
    if identities.panes_of(state):
        agree(query, read, *from_panes(state, layout(15)), schedules=[ON_AND_OFF_EDGES], **options)
        agree(query, read, *from_ragged(state, layout(25)), **options)


FAULTS = {
    "none": lambda top: top,
    "a wrong value": lambda top: replace(top, values=top.values * 1000),
    "a series too few": lambda top: top.take(np.arange(1, len(top.labels))),
    "a series that does not exist": lambda top: replace(
        top, labels=((*top.labels[0], ("z", "z")), *top.labels[1:])
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("family", HEAPS)
def test_the_judge_passes_a_crowded_sketch_and_catches_a_fault(family, fault):
    query = "topk by (group) (3, sum_over_time(m[4s]))"
    target = {"max_error": 0.5, "metric": "frequency"}
    loaded = workload(query, every="2s", accuracy=target, source={"non_negative": True})
    ((read, _),) = identities.fused_heaps(lower(query), family)
    ways = read, *from_panes(read.operands[0], layout(2))
    compiled = wired(loaded, *ways, size=Size(family, 200, 6))
    weights = WEIGHTS["heavy-tailed"](np.random.default_rng(0), (2000, 8))
    weights[:2, 2] = math.nan, math.inf
    samples = table(weights, 2)
    samples = replace(samples, labels=tuple((("__name__", "m"), *e) for e in samples.labels))
    answers = run(compiled, samples, 4000, 8000)
    changed = (replace(each, result=FAULTS[fault](each.result)) for each in answers)
    (found,) = judge(compiled.plan, changed, samples, 4000, 8000)
    assert (found.metric, found.breached) == ("frequency", fault != "none")
    if fault == "none":
        assert found.compared == 3 * 2 * 3
        assert 0 < found.observed < found.bound
