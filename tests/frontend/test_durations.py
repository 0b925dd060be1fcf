import pytest

from planner.frontend.promql import lower
from planner.importers.loader import load_document


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x[5m * 2]", "x[10m]"),
        ("x[1h - 10m * 3]", "x[30m]"),
        ("x[2 ^ 3 ^ 2]", "x[512s]"),
        ("x[-2 ^ 2 + 10]", "x[6s]"),
        ("x[1h % 25m]", "x[10m]"),
        ("x[1.001 * 1]", "x[1s1ms]"),
        ("x[30d * 12]", "x[360d]"),
        ("x[max_of(1m, min_of(5m, 2m))]", "x[2m]"),
        ("x[max(1m, 90)]", "x[90s]"),
        ("x[1m # one\n + 1m]", "x[2m]"),
        ("sum(x)[1h / 2:(1m) / 4]", "sum(x)[30m:15s]"),
        ("sum(x)[1h / 2:]", "sum(x)[30m:1m]"),
        ("x offset (1w - 1d)", "x offset 6d"),
        ("x offset -(1m + 1m) * 2", "(x offset -2m) * 2"),
        ("x offset 1m * 2", "(x offset 1m) * 2"),
        ("x offset (1m * 2) / y", "(x offset 2m) / y"),
        ("x @ 100 offset (1m - 1m)", "x @ 100"),
        ("x offset step()", "x"),
        ("sum by (offset) (offset - 5)", 'sum by ("offset") ({"offset"} - 5)'),
    ],
)
def test_arithmetic_is_the_duration_that_it_comes_to(text, plain):
    assert lower(text) == lower(plain)


def test_step_and_range_are_those_of_each_query():
    text = "rate(x[4 * step()] offset range())"
    ranges = [{"span": "1h", "step": "1m"}, {"span": "125s", "step": "10s"}]
    queries = [{"promql": text, "every": "1m", "range": steps} for steps in ranges]
    first, second = load_document({"queries": queries}).queries
    assert first.expr == lower("rate(x[4m] offset 1h)")
    assert second.expr == lower("rate(x[40s] offset 2m)")
    assert first.usage.filled == ("step()", "range()")


@pytest.mark.parametrize("text", ['{job!=""}', '{__name__!~""}', '{a!="", b!="c"}'])
def test_a_negative_matcher_that_the_empty_value_fails_is_selector_enough(text):
    assert lower(text).reads_data
