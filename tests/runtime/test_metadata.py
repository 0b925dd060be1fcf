"""`info`, `fill` under `group_right`, and the labels `__type__` and `__unit__`."""

import pytest

from planner.errors import InputError
from planner.runtime.errors import EvaluationError
from tests.runtime.running import cells, over_panes, over_raw, samples_of


def answer(query, series, evaluate=over_raw):
    return cells(evaluate(query, samples_of(series), 600_000, 600_000, 0))


@pytest.mark.parametrize("evaluate", [over_raw, over_panes])
def test_info_takes_each_metrics_newest_series_at_the_time_that_it_enriches(evaluate):
    series = {
        "x job=a": {400: 1, 590: 2},
        "app_info job=a v=1": {410: 1},
        "app_info job=a v=2": {580: 1},
        "twin_info job=a v=2": {570: 1},
        "other job=a w=3": {590: 1},
    }
    assert answer('info(x, {__name__!="b"})', series, evaluate) == {"x job=a v=2": 2}
    assert answer('info(x offset 3m, {__name__!="b"})', series, evaluate) == {"x job=a v=1": 1}


def test_info_series_of_one_age_are_an_error():
    series = {"x job=a": {590: 1}} | {f"target_info job=a v={v}": {580: 1} for v in (1, 2)}
    with pytest.raises(EvaluationError, match="duplicate series for info metric"):
        answer("info(x)", series)


def test_under_group_right_fill_left_stands_in_for_the_many_side():
    series = {"one k=a": {600: 10}, "many k=b n=1": {600: 3}}
    assert answer("one - on (k) group_right fill_left(1) many", series) == {"k=a": 9}
    assert answer("one - on (k) group_right fill_right(1) many", series) == {"k=b n=1": -2}


TYPED = {
    "x __type__=counter k=a": {540: 0, 600: 6},
    "y __unit__=bytes k=a": {540: 0, 600: 2},
    "z k=a": {600: 1},
}


@pytest.mark.parametrize(
    ("query", "label"),
    [("(x + 1) and x", "__type__"), ("z / y", "__unit__"), ("sum without (k) (x)", "__type__")],
)
def test_an_answer_that_depends_on_prometheus_flags_is_declined_by_name(query, label):
    with pytest.raises(InputError, match=f"query q0: .* over the label {label} is not supported"):
        answer(query, TYPED)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("x > 1", {"x __type__=counter k=a": 6}),
        ("x / on (k) y", {"k=a": 3}),
        ("x / ignoring (__type__, __unit__) y", {"k=a": 3}),
        ("idelta(x[5m]) / idelta(y[5m])", {"k=a": 3}),
        ("sum without (k) (-x)", {"": -6}),
        ('sum by (__unit__) ({k="a"})', {"": 7, "__unit__=bytes": 2}),
        ("z + z", {"k=a": 2}),
    ],
)
def test_other_queries_over_metadata_labels_are_answered(query, expected):
    assert answer(query, TYPED) == expected
