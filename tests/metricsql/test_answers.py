"""MetricsQL's functions give a real VictoriaMetrics's answers, but for the listed differences."""

import math
from dataclasses import replace
from random import Random

import pytest

from planner.frontend.promql import lower
from planner.frontend.promql.metricsql import EXTENSIONS
from planner.ir.time import MINUTE, SECOND
from planner.ir.workload import Query, Workload
from planner.runtime.engine import compile_baseline, run
from planner.runtime.labels import unnamed
from tests.metricsql.server import serving
from tests.prometheus.test_answers import ours, theirs
from tests.runtime.running import compiled, every, samples_of

ZERO = 1_700_000_400
START, END = (ZERO + 600) * SECOND, (ZERO + 900) * SECOND
RANGES = ["0...1.000e-01", "1.000e-01...2.500e-01", "5.000e-01...1.000e+00", "2.000e+00...+Inf"]


def series():
    random = Random(1)

    def drawn(draw, shift=0.0):
        return {ZERO + 10 * n + shift: draw(n) for n in range(100)}

    def counter(most):
        steps = [random.randint(0, most) for _ in range(100)]
        return drawn(lambda n: sum(steps[:n]))

    found = {
        "x a=1 b=1": drawn(lambda n: random.randint(-4, 9)),  # On the edges of windows.
        "x a=1 b=2": drawn(lambda n: random.randint(0, 4000) / 8, 3.217),
        "x a=2 b=1": drawn(lambda n: 7, 9.999),
        "x a=2 b=2": drawn(lambda n: n % 5, 0.001),
        "y a=3": drawn(lambda n: n),
        "ramp": drawn(lambda n: 100 + n, 5),
        "gone": {ZERO + 10 * n + 5: 1 for n in range(30)},
    }
    for job, ranges in {"all": RANGES, "some": RANGES[1:3], "idle": RANGES[:2]}.items():
        found |= {f"v job={job} vmrange={each}": counter(9 * (job != "idle")) for each in ranges}
    for rank, le in enumerate(["0.1", "0.5", "1", "+Inf"], 1):
        found[f"h job=api le={le}"] = drawn(lambda n, rank=rank: n * rank * rank + rank)
        found[f"h job=idle le={le}"] = drawn(lambda n: 0)
    return found


SAMPLES = samples_of(series())
ROLLUPS = ["distinct_over_time", *(name for name in EXTENSIONS if name != "histogram_share")]
AGREED = [
    *(f"{name}(x[2m])" for name in ROLLUPS),
    *(f"{name}(x[95s] offset 1m)" for name in ROLLUPS),
    *(f"{name}(sum by (a) (x)[4m:20s])" for name in ROLLUPS),
    "lag(gone[1h])",
    "lag(gone[1h]) > 400",
    f"lag(x[2m] @ {ZERO + 500})",
    "lag(x[2m] @ end())",
    "lag(x[2m] @ start() offset 15s)",
    "max_over_time(lag(x[1m])[3m:15s])",
    "sum by (a) (distinct_over_time(x[5m]))",
    *(f"histogram_share({le}, h{{job='api'}})" for le in (-1, 0, 0.05, 0.5, 0.7, 3, "Inf")),
    *(f"histogram_share({le}, v)" for le in (0, 0.05, 0.1, 0.2, 0.3, 0.75, 1.5, 3)),
    "histogram_share(0.3, h)",
    "histogram_share(scalar(y) / 100, sum by (vmrange) (v))",
    "histogram_share(0.3, {__name__=~'h|v', job!='idle'})",
    *(f"histogram_quantile({phi}, v{{job!='idle'}})" for phi in (0.1, 0.4, 0.6, 0.99, 1)),
    "histogram_quantile(0.5, h{job='api'})",
]
WITHOUT_OR = {
    "x{a='1' or b='1'}": "x{a='1'} or x{b='1'}",
    "sum(sum_over_time(x{a='1',b='2' or a=~'2'}[1m]))": (
        "sum(sum_over_time(x{a='1',b='2'}[1m]) or sum_over_time(x{a=~'2'}[1m]))"
    ),
    "{__name__='y' or __name__='x',b='2'}": "y or x{b='2'}",
}
"""Debian's version has no `or` in selectors, so it is asked for the union."""
SCHEDULES = {"instant": every(60), "range": every(120, span=120, step=30)}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with serving(SAMPLES, tmp_path_factory.mktemp("victoria")) as asking:
        yield asking


def query_of(text, schedule, **options):
    return Query(text, text, lower(text, metricsql=True, **options), schedule)


def nameless(points):
    return {(unnamed(labels), time): value for (labels, time), value in points.items()}


@pytest.mark.parametrize("plan", [compile_baseline, compiled])
@pytest.mark.parametrize("schedule", SCHEDULES.values(), ids=SCHEDULES)
def test_plans_give_victoriametrics_answers(ask, plan, schedule):
    queries = {text: query_of(text, schedule) for text in [*AGREED, *WITHOUT_OR]}
    answered = set()
    for answer in run(plan(Workload(tuple(queries.values()))), SAMPLES, START, END):
        text = answer.query
        asked = replace(queries[text], text=WITHOUT_OR.get(text, text))
        expected = nameless(theirs(ask, asked, answer.time))
        assert nameless(ours(answer.result)) == pytest.approx(expected, rel=1e-12, abs=0), text
        answered.update([text] if expected else [])
    assert answered == set(queries)


def test_a_rule_groups_offset_moves_the_time_that_lag_counts_from(ask):
    query = query_of("lag(x[2m])", every(60), offset=MINUTE)
    (answer,) = run(compile_baseline(Workload((query,))), SAMPLES, START, START)
    earlier = theirs(ask, query, START - MINUTE)
    assert ours(answer.result) == {(labels, START): value for (labels, _), value in earlier.items()}


NAME = (("__name__", "ramp"),)


@pytest.mark.parametrize(
    ("text", "here", "there"),
    [
        # At 600s the last minute has the samples 154 to 159, from 545s to 595s.
        ("median_over_time(ramp[1m])", {(): 156.5}, {NAME: 156.5}),
        ("max_over_time(ramp[1m])", {(): 159}, {NAME: 159}),
        ("increase(ramp[12s])", {}, {(): 1}),
        ("increase(ramp[28s])", {(): 2.8}, {(): 3}),
        ("increase(ramp[1h])", {(): 59 * 600 / 590}, {(): 59}),
        ("changes(ramp[1m])", {(): 5}, {(): 6}),
        ("(ramp - ramp) / 0", {(): math.nan}, {}),
        ("gone offset 3m * 1", {(): 1}, {}),
        ("lag(ramp[2s])", {}, {(): 5}),
        ("distinct_over_time(ramp[2s])", {}, {(): 0}),
        ("histogram_share(Inf, sum by (le) (h{job='idle'}))", {}, {(): 1}),
        ("histogram_quantile(0, sum by (vmrange) (v{job='some'}))", {(): math.nan}, {(): 0.1}),
        ("histogram_share(0.5, sum by (le) (h{job='api', le!='+Inf'}))", {}, {(): 242 / 543}),
    ],
)
def test_the_documented_differences(ask, text, here, there):
    query, end = query_of(text, every(30, span=30, step=30)), START + 30 * SECOND
    (answer,) = run(compile_baseline(Workload((query,))), SAMPLES, end, end)
    for points, expected in ((ours(answer.result), here), (theirs(ask, query, end), there)):
        first = {labels: value for (labels, time), value in points.items() if time == START}
        assert first == pytest.approx(expected, nan_ok=True)
