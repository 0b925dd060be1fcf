"""What Prometheus's scripts leave out."""

import numpy as np
import pytest

from planner import operators as op
from planner.errors import InvariantError
from planner.frontend.promql import lower
from planner.ir.expr import walk
from planner.ir.selection import Matcher, MatchOp, Selection
from planner.runtime.apply import apply
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.labels import selects
from planner.runtime.samples import Samples
from tests.runtime.running import STALE, cells, labels_of, over_raw, samples_of

SAMPLES = samples_of(
    {
        "l k=a": {0: 10},
        "l k=b": {0: 20},
        "r k=b": {0: 2},
        "r k=c": {0: 3},
        "many i=1 k=a": {0: 1},
        "many i=2 k=a": {0: 2},
        "owner k=a team=x": {0: 1, 10: STALE},
        "owner k=a team=y": {10: 5},
        "old k=a": {0: 1, 10: STALE},
        "new k=a": {10: 2},
        "up instance=1 job=j": {0: 1},
        "up instance=2 job=j": {0: 0},
        "target_info instance=1 job=j os=bsd zone=eu": {0: 1, 10: STALE},
        "target_info instance=1 job=j os=bsd zone=us": {10: 1},
        "b le=1": {0: 2},
        "b le=1.0": {0: 2},
        "b le=2": {0: 8, 10: STALE},
        "b le=+Inf": {0: 8},
    }
)


def steps(query):
    result = over_raw(query, SAMPLES, 0, 10_000, 10_000)
    return [cells(result, 0), cells(result, 1)]


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("l - fill(0) r", {"k=a": 10, "k=b": 18, "k=c": -3}),
        ("l - fill_left(1) r", {"k=b": 18, "k=c": -2}),
        ("l - fill_right(1) r", {"k=a": 9, "k=b": 18}),
        ("nothing - fill_left(1) r", {"k=b": -1, "k=c": -2}),
        ("many - on(k) group_left fill_right(5) r", {"i=1 k=a": -4, "i=2 k=a": -3}),
        ("r - on(k) group_right fill_right(5) many", {"i=1 k=a": 4, "i=2 k=a": 3}),
        ("l > on(k) group_right many", {"many i=1 k=a": 10, "many i=2 k=a": 10}),
        ("nothing + on(k) many", {}),
        ('label_replace(r, "k", "$1x${1}x$$$2", "k", "(b)")', {"r k=bx$": 2, "r k=c": 3}),
        ('label_replace(r, "n", "$v", "k", "(?P<v>b)|x")', {"r k=b n=b": 2, "r k=c": 3}),
        ('count_values("v", l / 1e8)', {"v=0.0000001": 1, "v=0.0000002": 1}),
        ("limitk(1, r or l)", {"l k=a": 10}),
        ("topk(1, (r or l) * 0)", {"k=a": 0}),
        ("day_of_week(vector(-1))", {"": 3}),
        ("year(vector(-1))", {"": 1969}),
        ("days_in_month(vector(951782400))", {"": 29}),
        ("histogram_count(l)", {}),
    ],
)
def test_answer(query, answer):
    assert steps(query) == [answer, answer]


@pytest.mark.parametrize(
    ("query", "first", "second"),
    [
        ("l * on(k) group_left(team) owner", {"k=a team=x": 10}, {"k=a team=y": 50}),
        ('abs({__name__=~"old|new"})', {"k=a": 1}, {"k=a": 2}),
        ("topk(time() / 10, l)", {}, {"l k=b": 20}),
        ("histogram_quantile(0.75, b)", {"": 1.5}, {"": 1}),
        ('histogram_quantiles(b, "q", 0.25 + time() / 40)', {"q=0.25": 0.5}, {"q=0.5": 1}),
        (
            "info(up)",
            {"up instance=1 job=j os=bsd zone=eu": 1, "up instance=2 job=j": 0},
            {"up instance=1 job=j os=bsd zone=us": 1, "up instance=2 job=j": 0},
        ),
    ],
)
def test_each_step_is_judged_by_itself(query, first, second):
    assert steps(query) == [first, second]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("l + on(k) many", 'the right side has duplicate series for the match group {k="a"}'),
        ("many + on(k) group_right l", "the left side has duplicate series"),
        ("many > on(k) l", "must be explicit"),
        ("many * on(k) group_left(i) l", "grouping labels must ensure unique matches"),
        ('-{__name__=~"l|r"}', 'same labelset: {k="b"}'),
        ('label_join(l, "", "", "k")', "invalid label name"),
        ("topk(1e19, l)", "overflows"),
        ("double_exponential_smoothing(l[1m], 1, 0.5)", "invalid smoothing factor"),
    ],
)
def test_error(query, message):
    with pytest.raises(EvaluationError, match=message):
        steps(query)


def test_info_takes_only_the_labels_that_its_matchers_name():
    matched = {"up instance=1 job=j zone=eu": 1}
    assert steps('info(up, {zone=~".+"})')[0] == matched
    assert steps('info(up, {zone=~".*"})')[0] == {**matched, "up instance=2 job=j": 0}


def test_limit_ratio_and_its_complement_share_out_the_series():
    samples = samples_of({f"m i={index}": {0: 1} for index in range(1000)})
    low, high = (
        cells(over_raw(f"limit_ratio({ratio}, m)", samples, 0, 0, 0)) for ratio in (0.25, -0.75)
    )
    assert len(low) + len(high) == len(low | high) == 1000
    assert 200 < len(low) < 300


@pytest.mark.parametrize("times", [[], [0, 10_000]])
@pytest.mark.parametrize("metric", ["up", "nothing"])
@pytest.mark.parametrize(
    "query",
    [
        "sort(topk(2, M)) or sort_by_label(limit_ratio(0.5, M), 'job') unless M",
        "quantile(0.5, M) + on() group_right(job) fill(1) stddev by (instance) (M)",
        "count_values('v', info(M)) and absent(M) > scalar(M)",
        "histogram_quantiles(M, 'q', 0.5) + histogram_fraction(0, 1, M)",
        "mad_over_time(M[1m]) + quantile_over_time(0.5, M[1m:10s]) + ts_of_max_over_time(M[1m])",
        "rate(M[1m]) + changes(M[1m]) + irate(M[1m]) + predict_linear(M[1m] @ end(), time())",
        "absent_over_time(M[1m]) + double_exponential_smoothing(M[1m], 0.5, 0.5) + hour(M)",
    ],
)
def test_no_steps_or_no_series(query, metric, times):
    frame, values = Frame(np.array(times, dtype=np.int64), 0, 10_000), {}
    for expr in walk(lower(query.replace("M", metric), lookback=300_000, evaluation_interval=1)):
        if isinstance(expr.operator, op.Scan):
            chosen = [selects(expr.operator.selection, each) for each in SAMPLES.labels]
            values[expr] = SAMPLES.only(np.array(chosen))
        else:
            values[expr] = apply(expr.operator, [values[each] for each in expr.inputs], frame)
    result = values[expr]
    assert result.values.shape == result.present.shape == (len(result.labels), len(times))


def test_reading_a_step_that_was_not_produced_is_a_broken_invariant():
    with pytest.raises(InvariantError, match="5000ms"):
        over_raw("l", SAMPLES, 0, 10_000, 10_000).at(np.array([5000]))


def test_selection():
    def equal(label, value):
        return (Matcher(label, MatchOp.EQUAL, value),)

    selection = Selection("m", equal("gone", ""), any_of=(equal("a", "1"), equal("b", "2")))
    tried = ["m a=1", "m b=2", "m a=2", "n a=1", "m a=1 gone=x"]
    assert [each for each in tried if selects(selection, labels_of(each))] == tried[:2]


def test_stretches_of_a_stream_join_up_again():
    joined = Samples.join(
        [SAMPLES.between(-1, 0), SAMPLES.between(0, 0), SAMPLES.between(0, 10**4)]
    )
    assert len(joined.times) == len(SAMPLES.times)
    result = over_raw("owner", joined, 0, 10_000, 10_000)
    assert [cells(result, 0), cells(result, 1)] == [
        {"owner k=a team=x": 1},
        {"owner k=a team=y": 5},
    ]
