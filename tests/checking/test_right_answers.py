"""Hostile data raises no alarm on right answers."""

from math import inf, nan
from random import Random

import pytest

from planner.checking.answers import check, spell_checks
from planner.compile.split import compile_plan
from planner.optimizer.pipeline import select_plan
from tests.building import NO_RAW, workload
from tests.checking.judging import ABOVE, passed_off
from tests.runtime.running import STALE, samples_of

START, END = 120_000, 240_000
ORDINARY = [0.0, 0.1, 0.2, 0.3, 0.7, 1.0, 1.0, 3.0, 1e9 + 0.1]
HOSTILE = [-0.0, nan, inf, 1e300, 1e-300, 5e-324, 1e16, 1e155, STALE]
NEGATIVE = [-0.1, -0.3, -1.0, -1e16, -1e300, -inf]
SERIES = [f"x a={a} b={b} le={le}" for a in "pq" for b in "rs" for le in ("1", "+Inf")]


def hostile_samples(random, rare):
    """Few distinct values, so that they tie and cancel, on and beside the edges of windows."""
    values = random.sample(ORDINARY, random.randint(1, 5)) * 3
    values += random.sample(rare, random.choice([0, 1, 1, 3]))
    series = {}
    for name in random.sample(SERIES, random.randint(1, len(SERIES))):
        ticks = sorted(random.sample(range(0, 241, 10), random.choice([1, 5, 15, 25])))
        series[name] = {
            t + random.choice([0, 0, 0.001, -0.001]): random.choice(values) for t in ticks
        }
    return samples_of(series)


SPELLINGS = [
    ("sum by (a, le) (x)", "sum by (a, le) (x / 7) * 7"),
    ("sum by (a) (x)", "sum by (a) (sum by (a, b) (x))"),
    ("avg by (b, le) (x)", "sum by (b, le) (x) / count by (b, le) (x)"),
    ("sum_over_time(x[1m])", "avg_over_time(x[1m]) * count_over_time(x[1m])"),
    ("increase(x[1m])", "rate(x[1m]) * 60"),
    ("stdvar_over_time(x[1m])", "stddev_over_time(x[1m]) ^ 2"),
    ("topk(3, x)", "topk(3, topk(5, x))"),
    ("topk by (a) (2, x * 1)", "-bottomk by (a) (2, -x)"),
]
"""Pairs that are equal but for rounding."""


@pytest.mark.parametrize("seed", range(150))
def test_another_spelling_passes_beneath_any_operators(seed):
    random = Random(seed)
    samples = hostile_samples(random, HOSTILE + NEGATIVE)
    query, stand_in = random.choice(SPELLINGS)
    for template in random.choices(ABOVE, k=random.randint(0, 3)):
        query, stand_in = template.replace("#", query), template.replace("#", stand_in)
    steps = random.choice([None, {"span": "1m", "step": "20s"}])
    found = passed_off(query, stand_in, samples, START, END, range=steps)
    assert not found.breached, f"{query}\n{found.breach}"


EXACT = [
    "sum by (a) (rate(x[1m])) / sum by (a) (rate(x[2m])) > 1",
    "topk(2, stddev_over_time(x[2m]))",
    "floor(predict_linear(x[2m], 60)) - avg_over_time(x[90s])",
    "deriv(x[2m]) >= 0",
    "1 / min_over_time(x[2m])",
    "histogram_quantile(0.9, sum by (le) (increase(x[2m])))",
    "changes(stdvar_over_time(x[1m])[2m:20s])",
    "sum_over_time(x[1m]) / on (a) max_over_time(x[1m])",
    "sort_desc(sum by (b) (x))",
]
RANK = [
    "quantile_over_time(0.5, x[2m])",
    "label_replace(quantile_over_time(1, x{a='p'}[1m]), 'c', '$1', 'a', '(.*)') or sum(x)",
    "last_over_time(quantile_over_time(0.3, x[1m])[1m:20s]) and deriv(x[1m]) > 0",
    "scalar(quantile_over_time(0, x{a='p', b='r', le='1'}[1m]))",
]
RELATIVE = [
    "quantile_over_time(0.9, x[2m]) / quantile_over_time(0.1, x[1m])",
    "1e300 * (1e-20 * quantile_over_time(0.5, x[1m]))",
    "sum by (a) (quantile_over_time(1, x[1m]) * 1.79e8) + sum by (a) (rate(x[1m]))",
    "min_over_time(quantile_over_time(0.5, x[1m])[1m:20s])",
]


def compiled(metric):
    queries = {None: EXACT, "rank": RANK, "relative": RELATIVE}[metric]
    accuracy = metric and {"max_error": 0.1, "metric": metric}
    source = {"non_negative": metric == "relative"}
    loaded = workload(*queries, deployment=NO_RAW, source=source, accuracy=accuracy)
    return compile_plan(select_plan(loaded))


@pytest.mark.parametrize("metric", [None, "rank", "relative"])
def test_plans_over_panes_pass(metric):
    plan, rare = compiled(metric), HOSTILE if metric == "relative" else HOSTILE + NEGATIVE
    for seed in range(15):
        checks = check(plan, hostile_samples(Random(seed), rare), START, END)
        assert {each.metric for each in checks} == {metric}
        assert not any(each.breached for each in checks), f"seed {seed}\n{spell_checks(checks)}"


def test_rounding_that_cancellation_magnifies_is_counted_as_rounding():
    # 0.1 + 0.2 is 0.30000000000000004, and (0.1 * 5 + 0.2 * 5) / 5 is 0.3.
    samples = samples_of({"x a=p": {0: 0.1}, "x a=q": {0: 0.2}})
    found = passed_off("sum(x) - 0.3", "sum(x * 5) / 5 - 0.3", samples, 0, 0)
    assert (found.breached, found.compared, found.rounded, found.observed) == (False, 1, 1, 1.0)

    found = passed_off("sum(x) > 0.3", "sum(x * 5) / 5 > 0.3", samples, 0, 0)
    assert (found.breached, found.compared, found.undecided) == (False, 0, 1)


@pytest.mark.parametrize("above", ["#", "sum by (a) (#)", "x and (#)"])
def test_a_tie_may_go_either_way(above):
    samples = samples_of({"x a=p": {0: 5}, "x a=q": {0: 5}, "x a=r": {0: 9}, "x a=s": {0: 1}})
    query, stand_in = (above.replace("#", f"topk(2, x{each})") for each in ("", "{a!='p'}"))
    found = passed_off(query, stand_in, samples, 0, 0)
    assert (found.breached, found.compared, found.undecided) == (False, 1, 2)


def test_a_function_of_a_literal_alone_is_judged():
    samples = samples_of({"x a=p": {0: 0.1}, "x a=q": {0: 0.2}})
    found = passed_off("sum(x) or vector(0)", "sum(x * 5) / 5 or vector(0)", samples, 0, 0)
    assert (found.breached, found.compared, found.rounded) == (False, 1, 1)
