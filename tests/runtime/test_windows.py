"""Statistics over raw samples and over panes, against a plain reading of Prometheus's rules."""

import math
import random
import statistics
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from planner import operators as op
from planner.functions import FUNCTIONS
from planner.ir.time import Window
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from tests.runtime.allocations import in_new_process
from tests.runtime.running import STALE, cells, over_panes, over_raw, samples_of

BOTH = pytest.mark.parametrize("evaluate", [over_raw, over_panes])


def extrapolated(times, values, end, length, counter):
    change = values[-1] - values[0]
    if counter:
        change += sum(old for old, new in pairwise(values) if new < old)
    sampled = times[-1] - times[0]
    mean = sampled / (len(times) - 1)
    gaps = times[0] - (end - length), end - times[-1]
    before, after = (gap if gap < 1.1 * mean else mean / 2 for gap in gaps)
    if counter and change > 0 and values[0] >= 0:
        before = min([before, sampled * values[0] / change])
    return change * (sampled + before + after) / sampled


def finite(function):
    return lambda t, v, *_: function(t, v, *_) if all(map(math.isfinite, v)) else math.nan


def ordered(values):
    return sorted(values, key=lambda value: (not math.isnan(value), value))


def quantile(phi, values):
    values, rank = ordered(values), phi * (len(values) - 1)
    low = math.floor(rank)
    return values[low] * (1 - (rank - low)) + values[min(low + 1, len(values) - 1)] * (rank - low)


def numbers(values):
    return [value for value in values if not math.isnan(value)] or [math.nan]


def predicted(times, values, end, _):
    slope, intercept = statistics.linear_regression(times, values)
    return intercept + slope * (end + 60)


ONE_SAMPLE = {
    "sum_over_time(%s)": lambda t, v, *_: sum(v),
    "avg_over_time(%s)": lambda t, v, *_: sum(v) / len(v),
    "count_over_time(%s)": lambda t, v, *_: len(v),
    "present_over_time(%s)": lambda *_: 1,
    "min_over_time(%s)": lambda t, v, *_: min(numbers(v)),
    "max_over_time(%s)": lambda t, v, *_: max(numbers(v)),
    "stddev_over_time(%s)": finite(lambda t, v, *_: statistics.pstdev(v)),
    "stdvar_over_time(%s)": finite(lambda t, v, *_: statistics.pvariance(v)),
    "first_over_time(%s)": lambda t, v, *_: v[0],
    "last_over_time(%s)": lambda t, v, *_: v[-1],
    "ts_of_first_over_time(%s)": lambda t, *_: t[0],
    "ts_of_last_over_time(%s)": lambda t, *_: t[-1],
    "changes(%s)": lambda t, v, *_: sum(repr(a) != repr(b) for a, b in pairwise(v)),
    "resets(%s)": lambda t, v, *_: sum(b < a for a, b in pairwise(v)),
    "quantile_over_time(0.3, %s)": lambda t, v, *_: quantile(0.3, v),
}
TWO_SAMPLES = {
    "increase(%s)": lambda *window: extrapolated(*window, counter=True),
    "rate(%s)": lambda *window: extrapolated(*window, counter=True) / window[-1],
    "delta(%s)": lambda *window: extrapolated(*window, counter=False),
    "idelta(%s)": lambda t, v, *_: v[-1] - v[-2],
    "irate(%s)": lambda t, v, *_: (v[-1] if v[-1] < v[-2] else v[-1] - v[-2]) / (t[-1] - t[-2]),
    "deriv(%s)": finite(lambda t, v, *_: statistics.linear_regression(t, v).slope),
    "predict_linear(%s, 60)": finite(predicted),
}
REFERENCE = ONE_SAMPLE | TWO_SAMPLES


def rough_series(seed):
    """Resets, repeats, gaps, markers and non-finite values, often on the edge of a pane."""
    draw, series = random.Random(seed), {}
    for index in range(8):
        odd = [STALE, math.nan, math.inf, -math.inf][: 1 + index % 4]
        times = sorted(draw.sample(range(index * 20, 300), draw.choice([3, 25, 120])))
        series[f"m i={index}"] = {
            time: draw.choice(odd) if draw.random() < 0.06 else float(draw.randint(-2, 9))
            for time in times
        }
    return series


def test_the_reference_covers_every_accumulated_function():
    accumulated = {name for name, function in FUNCTIONS.items() if function.accumulator}
    assert accumulated - {each.split("(")[0] for each in REFERENCE} == {"absent_over_time"}


@pytest.mark.parametrize(
    ("evaluate", "template"),
    [(over_raw, each) for each in REFERENCE]
    + [(over_panes, each) for each in REFERENCE if "quantile" not in each],
)
@pytest.mark.parametrize(("length", "seed"), [(10, 1), (40, 2), (170, 3)])
def test_function_of_a_range(evaluate, template, length, seed):
    series = rough_series(seed)
    result = evaluate(template % f"m[{length}s]", samples_of(series), 0, 340_000, 20_000)
    keeps_name = template.startswith(("first", "last"))
    for step, end in enumerate(range(0, 341, 20)):
        expected = {}
        for selector, points in series.items():
            seen = {t: v for t, v in points.items() if end - length < t <= end and v is not STALE}
            if len(seen) > (template in TWO_SAMPLES):
                value = REFERENCE[template](list(seen), list(seen.values()), end, length)
                expected[selector if keeps_name else selector[2:]] = value
        assert cells(result, step) == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)


@BOTH
def test_a_marker_hides_a_series_from_selectors_but_not_from_ranges(evaluate):
    samples = samples_of({"m": {10: 1, 20: STALE, 40: math.nan}})

    def steps(query):
        result = evaluate(query, samples, 10_000, 40_000, 10_000)
        return [repr(cells(result, step)) for step in range(4)]

    assert steps("m") == ["{'m': 1.0}", "{}", "{}", "{'m': nan}"]
    assert steps("timestamp(m)") == ["{'': 10.0}", "{}", "{}", "{'': 40.0}"]
    assert steps("last_over_time(m[1m])") == ["{'m': 1.0}"] * 3 + ["{'m': nan}"]
    assert steps('absent_over_time(m{a=""}[10s])') == ["{}", "{'': 1.0}", "{'': 1.0}", "{}"]


SERIES = {
    "h": {10: 1, 20: 2, 30: 4, 40: 8, 50: 16},
    "wild": {10: 1e300, 20: math.nan, 30: math.inf, 40: 0.25, 50: 0.5},
    "cancelling": {10: 1, 20: 1e100, 30: 1, 40: -1e100},
    "huge": {10: 1e308, 20: 1e308},
    "level": {10: 1e15 + 1, 20: 1e15 + 2, 30: 1e15 + 2, 40: 1e15 + 3},
}


@BOTH
@pytest.mark.parametrize(
    ("query", "at", "answer"),
    [
        pytest.param("sum_over_time(wild[20s])", 50, {"": 0.75}, id="neighbours do not leak"),
        ("sum_over_time(cancelling[1m])", 50, {"": 2}),
        ("avg_over_time(huge[1m])", 50, {"": 1e308}),
        ("sum_over_time(huge[1m])", 50, {"": math.inf}),
        ("stdvar_over_time(level[1m])", 50, {"": 0.5}),
        ("deriv(level[1m])", 50, {"": 0.06}),
    ],
)
def test_known_answer(evaluate, query, at, answer):
    result = evaluate(query, samples_of(SERIES), 0, 60_000, 5000)
    assert cells(result, at // 5) == pytest.approx(answer, rel=1e-12)


@pytest.mark.parametrize("phi", [0, 0.37, 1])
def test_quantile_of_long_overlapping_windows(phi):
    draw = random.Random(4)
    values = [draw.choice([math.nan, 1.0, draw.gauss(0, 9), draw.random()]) for _ in range(400)]
    samples = samples_of({"m": dict(enumerate(values))})
    result = over_raw(f"quantile_over_time({phi}, m[200s])", samples, 0, 399_000, 1000)
    expected = [quantile(phi, values[max(0, end - 199) : end + 1]) for end in range(400)]
    assert result.values[0].tolist() == pytest.approx(expected, nan_ok=True)


def peaks():
    samples, found = samples_of({"m": {time: time % 17 for time in range(20_000)}}), {}
    over_raw("m", samples, 0, 0, 0)
    for call in ("sum_over_time(", "rate(", "deriv(", "quantile_over_time(0.5,"):
        tracemalloc.start()
        over_raw(f"{call}m[10000s])", samples, 10_000_000, 20_000_000, 1000)
        _, found[call] = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return found


def test_memory_does_not_grow_with_steps_times_window():
    found = in_new_process(peaks)
    # The windows side by side would take 800 MB.
    assert max(found.values()) < 10_000_000, found


def test_steps_need_not_be_even_and_an_input_may_hold_more():
    wide = Frame(np.array([10, 20, 30, 50]) * 1000, 0, 50_000)
    narrow = Frame(np.array([10, 50]) * 1000, 0, 50_000)
    matrix = apply(op.Range(Window(20_000)), [samples_of({"h": SERIES["h"]})], wide)
    assert apply(op.Function("sum_over_time"), [matrix], narrow).values.tolist() == [[1, 24]]
