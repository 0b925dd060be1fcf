"""Generated data makes checks bite."""

import numpy as np
import pytest

from planner.checking.generated import default_period, generate
from planner.ir.time import DAY, MINUTE
from planner.runtime.engine import run_baseline
from tests.building import command, workload


def generated(*queries, seed=0, budget=50_000, portable=False, **settings):
    loaded = workload(*queries, source={"sample_interval": "15s"}, **settings)
    period = default_period(loaded)
    return generate(loaded, *period, seed, budget=budget, portable=portable), period


def answers(query, data, period):
    return [each.result for each in run_baseline(workload(query), data.samples, *period)]


def occurs(query, data, period):
    return any(result.labels for result in answers(query, data, period))


@pytest.mark.parametrize(
    ("matcher", "opposite"),
    [
        ('code="500"', 'code!="500"'),
        ('code!="500"', 'code="500"'),
        ('code=""', 'code!=""'),
        ('code=~"5..|429"', 'code!~"5..|429"'),
        ('code!~"(2|3)[0-9]{2}"', 'code=~"(2|3)[0-9]{2}"'),
        (r"code=~`(?i)/dev/[^\\d]+\d*\.x`", r"code!~`(?i)/dev/[^\\d]+\d*\.x`"),
        ('code=~".+"', 'code=""'),
    ],
)
def test_series_pass_and_fail_each_matcher(matcher, opposite):
    found = generated(f'x{{job="api", {matcher}}}')
    for selector in (f'job="api", {matcher}', f'job="api", {opposite}', f'job!="api", {matcher}'):
        assert occurs(f"x{{{selector}}}", *found), selector


def test_every_entry_of_a_list_occurs():
    found = generated('x{verb=~"GET|PUT|POST"}')
    assert all(occurs(f'x{{verb="{verb}"}}', *found) for verb in ("GET", "PUT", "POST"))


@pytest.mark.parametrize(
    "query",
    [
        'a{mode="idle"} / b',
        "a * on (namespace, pod) group_left (node) b",
        "count by (zone) (a) > 1",
        '{__name__=~"a|b", job="api"}',
        'absent(a{job="api"})',
        "a @ 1000",
        "a offset -1h",
        "rate(a[1m] offset 30d)",
        "resets(a_total[10m]) > 0",
        "a < 0",
        "changes(a[1m]) == 0",
        "count_over_time(a[5m]) < 18",
        "a unless a offset 5m",
        "a offset 5m unless a",
        "histogram_quantile(0.5, rate(a_bucket[5m])) > 0",
        'a_bucket{le="0.25"} / ignoring (le) a_count',
    ],
)
def test_the_query_finds_something(query):
    assert occurs(query, *generated(query))


def test_values_keep_to_the_facts():
    sources = {"y": {"non_negative": True}}
    found = generated("y", "rate(x_bucket[5m])", sources=sources)
    assert occurs("y", *found)
    assert not occurs("y < 0 or x_bucket < 0", *found)
    assert not occurs('x_bucket{le="0.5"} > ignoring (le) x_bucket{le="1"}', *found)
    assert not occurs('x_bucket{le="5"} > ignoring (le) x_bucket{le="+Inf"}', *found)


def test_the_seed_decides_the_data():
    a, b, c = (generated("sum by (a) (x{b=~'p|q'})", seed=seed)[0] for seed in (1, 1, 2))
    assert a.samples.values.tolist() == b.samples.values.tolist() != c.samples.values.tolist()
    assert "generated with seed 1" in a.note


def test_the_data_does_not_depend_on_the_hash_seed():
    runs = [command("run", "--baseline", "--example", "slo", PYTHONHASHSEED=each) for each in "12"]
    assert runs[0].stdout == runs[1].stdout != ""


def test_series_go_before_samples_do():
    fewer, _ = generated("sum_over_time(x[1d])")
    assert len(fewer.samples.times) <= 50_000
    assert "between samples" not in fewer.note

    sparser, period = generated("sum_over_time(x[90d])", "sum_over_time(x[5m])")
    assert len(sparser.samples.times) <= 50_000
    assert "between samples" in sparser.note
    assert sparser.samples.times.min() < period[0] - 89 * DAY
    assert occurs("count_over_time(x[5m]) >= 19", sparser, period)


def test_portable_data_avoids_edges_and_markers():
    plain, portable = (generated("x", portable=each)[0].samples for each in (False, True))
    assert plain.stale.any()
    assert np.isin([0, 1], plain.times % MINUTE).all()
    assert not portable.stale.any()
    assert (portable.times % 1000).all()


def test_the_default_period_reaches_every_query():
    loaded = workload({"promql": "x", "every": "1d", "phase": "3h"}, "x")
    start, end = default_period(loaded)
    assert end - start == 180 * MINUTE
