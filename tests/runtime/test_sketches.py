"""Each family's stated guarantee, by experiment."""

import math

import numpy as np
import pytest
from datasketches import kll_doubles_sketch
from ddsketch import DDSketch
from scipy.stats import binom

from planner import operators as op
from planner.ir.plan import Size
from planner.ir.selection import Grouping
from planner.ir.time import Grid, Window
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.sketches import FAMILIES
from planner.sketches.ddsketch import ASSUMED_SPREAD
from planner.sketches.family import Contents
from tests.runtime.running import cells, over_raw, samples_of
from tests.runtime.sketching import sketches_of, stream

KLL, DDSKETCH = FAMILIES["kll"], FAMILIES["ddsketch"]
PHIS = (0.0, 0.01, 0.25, 0.5, 0.9, 0.99, 1.0)
DATA = {
    "uniform": lambda draw, shape: draw.uniform(0, 1000, shape),
    "heavy-tailed": lambda draw, shape: draw.pareto(0.5, shape),
    "constant": lambda draw, shape: np.full(shape, 1.0),
    "mixed-sign": lambda draw, shape: draw.normal(0, 50, shape) * (draw.random(shape) < 0.9),
    "rising": lambda draw, shape: draw.random(shape).cumsum(axis=1),
}

FALSE_ALARM = 1e-9
"""KLL cannot be seeded. Each of its checks fails by chance at most this often, and there are under
2,000, so a sound KLL fails this file in fewer than 2 runs in a million."""


def estimates(states, phi):
    estimate = op.SummaryEstimate(op.Function("quantile_over_time", (float(phi), None)))
    return apply(estimate, [states], Frame(states.times, 0, 0)).values[:, 0]


def exact(rows, phi):
    length = rows.shape[1]
    query = f"quantile_over_time({phi}, {{i=~'.+'}}[{length}ms])"
    return over_raw(query, stream(rows), length, length, 0).values[:, 0]


def rank_errors(ordered, found, phi):
    """How far φ lies from the ranks that each estimate could have, less the slack of 1/n."""
    count = ordered.shape[1]
    below = np.array([np.searchsorted(*pair, "left") for pair in zip(ordered, found, strict=True)])
    up_to = np.array([np.searchsorted(*pair, "right") for pair in zip(ordered, found, strict=True)])
    return np.maximum(below / count - phi, phi - up_to / count) - 1 / count


@pytest.mark.parametrize("size", [Size("kll", 26), Size("ddsketch", 0.001)], ids=str)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quantile", [10, 17.5, 25, 28, 40]),
        ("quantile_disc", [10, 10, 20, 30, 40]),
        ("quantile_exact", [10, 20, 30, 30, 40]),
    ],
)
def test_each_kind_of_quantile_takes_its_own_rank(size, name, expected):
    states = sketches_of(np.array([[30.0, 10, 40, 20]]), size, 2)
    for phi, value in zip((0.0, 0.25, 0.5, 0.6, 1.0), expected, strict=True):
        estimate = op.SummaryEstimate(op.Aggregate(name, arguments=(phi, None)))
        found = apply(estimate, [states], Frame(states.times, 0, 0)).values
        assert found.item() == pytest.approx(value, rel=0.001)


@pytest.mark.parametrize("panes", [1, 20])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("size", [Size("kll", k) for k in KLL.parameters], ids=str)
def test_kll_rank_error(size, data, panes):
    k = int(size.parameter)
    assert KLL.error(k, 0.01) == pytest.approx(
        kll_doubles_sketch.get_normalized_rank_error(k, False)
    )
    trials = max(20, 10_000 // k)
    rows = DATA[data](np.random.default_rng(k), (trials, 40 * k))
    states, ordered = sketches_of(rows, size, panes), np.sort(rows, axis=1)
    for phi in PHIS:
        errors = rank_errors(ordered, estimates(states, phi), phi)
        for delta in (1e-2, 1e-3, 1e-6):
            breaches = (errors > KLL.error(k, delta)).sum()
            assert binom.sf(breaches - 1, trials, delta) > FALSE_ALARM, (phi, delta, breaches)


def test_the_experiment_catches_a_kll_that_is_too_small():
    rows = DATA["uniform"](np.random.default_rng(0), (200, 2000))
    found = estimates(sketches_of(rows, Size("kll", 26), 1), 0.5)
    breaches = (rank_errors(np.sort(rows, axis=1), found, 0.5) > KLL.error(269, 0.01)).sum()
    assert binom.sf(breaches - 1, 200, 0.01) < FALSE_ALARM


def with_oddities(draw, shape):
    odd = draw.choice([math.nan, math.inf, -math.inf], shape)
    return np.where(draw.random(shape) < draw.random((shape[0], 1)), odd, draw.random(shape) + 1)


@pytest.mark.parametrize("panes", [1, 4])
def test_a_small_kll_is_exact(panes):
    rows = with_oddities(np.random.default_rng(1), (200, 24))
    states = sketches_of(rows, Size("kll", 26), panes)
    for phi in PHIS:
        np.testing.assert_array_equal(estimates(states, phi), exact(rows, phi))


@pytest.mark.parametrize("panes", [1, 4])
def test_ddsketch_counts_nan_and_infinities_apart(panes):
    rows = with_oddities(np.random.default_rng(2), (200, 24))
    states = sketches_of(rows, Size("ddsketch", 0.01), panes)
    for phi in PHIS:
        np.testing.assert_allclose(estimates(states, phi), exact(rows, phi), rtol=0.01)


@pytest.mark.parametrize("panes", [1, 20])
@pytest.mark.parametrize("data", [*DATA, "bin edges", "extreme"])
@pytest.mark.parametrize("size", [Size("ddsketch", a) for a in DDSKETCH.parameters], ids=str)
def test_ddsketch_relative_error(size, data, panes):
    alpha, draw, shape = size.parameter, np.random.default_rng(3), (5, 1000)
    rows = {
        **DATA,
        "bin edges": lambda *_: ((1 + alpha) / (1 - alpha)) ** draw.integers(-900, 900, shape),
        "extreme": lambda *_: draw.choice([2.3e-308, 1e-200, 1e200, 1.79e308], shape),
    }[data](draw, shape)
    states, ordered = sketches_of(rows, size, panes), np.sort(rows, axis=1)
    with np.errstate(over="ignore"):
        found = states.state.order_statistics(np.broadcast_to(np.arange(1000), shape))
    assert (np.abs(found - ordered) <= alpha * np.abs(ordered)).all()
    for phi in PHIS if rows.min() >= 0 else ():
        truth = np.quantile(rows, phi, axis=1)
        assert (np.abs(estimates(states, phi) - truth) <= alpha * truth).all()


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("alpha", [0.1, 0.01, 0.001])
def test_ddsketch_agrees_with_the_package(alpha, data):
    rows, theirs = DATA[data](np.random.default_rng(4), (1, 513)), DDSketch(alpha)
    for value in rows[0]:
        theirs.add(value)
    states = sketches_of(rows, Size("ddsketch", alpha), 3)
    # These fall on an order statistic, where the package's lack of interpolation does not show.
    for phi in np.arange(33) / 32:
        assert estimates(states, phi)[0] == pytest.approx(theirs.get_quantile_value(phi), rel=1e-7)


@pytest.mark.parametrize("size", [Size("kll", 26), Size("ddsketch", 0.01)], ids=str)
def test_merging_leaves_panes_as_they_were(size):
    rows = np.random.default_rng(5).random((2, 1000))
    frame = Frame(np.arange(100, 1001, 100), 0, 0, size=size, layout=Grid(100))
    panes = apply(op.Panes(op.Sketch(size.family)), [stream(rows)], frame)
    before = estimates(panes, 0.5)
    for _ in range(2):
        merged = apply(op.SummaryMerge(Window(300)), [panes], frame)
        assert merged.state.count.tolist() == [100, 200, *[300] * 8] * 2
    assert (estimates(panes, 0.5) == before).all()


@pytest.mark.parametrize("length", [100, 270, 600, 800, 3000, 50_000])
@pytest.mark.parametrize(
    ("size", "least"),
    # A KLL halves a level when it is full, so it holds from half of its room to all of it.
    [(Size("kll", 269), 0.5), (Size("ddsketch", 0.02), 0.95)],
    ids=str,
)
def test_modelled_bytes_are_near_the_real_ones(size, least, length):
    rows = ASSUMED_SPREAD ** np.random.default_rng(6).random((5, length))
    model = FAMILIES[size.family]
    held = np.mean([len(each) for each in sketches_of(rows, size, 1).state.sketches])
    modelled = model.item_bytes * model.items(size.parameter, Contents(length, length))
    assert least <= held / modelled <= 1.1


def test_a_sketch_across_series():
    samples = samples_of({f"m g={value % 2} i={value}": {0: value} for value in range(8)})
    frame, by = Frame(np.array([0]), 0, 0, size=Size("kll", 26)), Grouping(("g",))
    states = apply(op.SummaryAgg(op.Sketch("kll"), by), [over_raw("m", samples, 0, 0, 0)], frame)
    median = op.SummaryEstimate(op.Aggregate("quantile", by, (0.5, None)))
    assert cells(apply(median, [states], frame)) == {"g=0": 3, "g=1": 4}
