import math

import pytest

from planner import operators as op
from planner.frontend import QueryError, Refusal
from planner.frontend.promql import lower
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.selection import Grouping, Many, Matcher, Matching, MatchOp, Parameter, Selection
from planner.ir.time import HOUR, MINUTE, SECOND, EvaluationEdge, Window

X = Expr(op.Scan(Selection("x")))


def selection(text, **options):
    return next(walk(lower(text, **options))).operator.selection


def test_a_selector_is_a_window_on_a_scan():
    assert lower("x", lookback=MINUTE) == Expr(op.Latest(Window(MINUTE)), (X,))
    assert lower("x[1500ms] offset -1h") == Expr(op.Range(Window(1500, -HOUR)), (X,))


def test_a_subquery_takes_the_evaluation_interval_as_its_default_step():
    steps = Expr(op.Steps(20 * SECOND), (lower("x"),))
    expected = Expr(op.Range(Window(HOUR, MINUTE, EvaluationEdge.END)), (steps,))
    assert lower("x[1h:] @ end() offset 1m", evaluation_interval=20 * SECOND) == expected


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("x @ -5", -5000),
        ("x @ 0", 0),
        ("x @+1.5", 1500),
        ("x @ 1e12", 10**15),
        ("x @ 1m40s", 100_000),
        ("x @ 0x10", 16_000),
        ("x @ start()", EvaluationEdge.START),
    ],
)
def test_at(text, at):
    assert lower(text).operator.window.at == at


def test_each_at_keeps_its_own_time():
    assert [each.operator.window.at for each in lower("x @ 7 - x @ -3").inputs] == [7000, -3000]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('x{a="1",b="2"}', "x{b='2', a=`1`, a='1',}"),
        ("x", '{__name__="x"}'),
        ("x", '{"x"}'),
        ("x", '((+x)) # a comment with a " and a ('),
        ("x", "x offset 0s"),
        ("x[60s]", "x[1m]"),
        ("x[60]", "x[1m]"),
        ("sum by (a, b) (x)", 'SUM(x) BY (b, "a", a)'),
        ("sum(x)", "sum by () (x)"),
        ("x + y", "x + ignoring () y"),
        ("x > 0.25", "x > (1 - 0.75)"),
        ("x > 1000", "x > 1_000"),
        ("x > 300", "x > 5m"),
        ("x * 3.141592653589793", "x * pi()"),
        (r'x{a=~"\\d+"}', r"x{a=~`\d+`}"),
        ('x{a="é"}', r'x{a="\xc3\xa9"}'),
        ('x{a="é"}', r'x{a="\303\251"}'),
        ('x{a="é"}', r'x{a="\u00e9"}'),
        ("holt_winters(x[1h], .1, .2)", "double_exponential_smoothing(x[1h], 0.1, 0.2)"),
        ("info(x)", 'info(x, {__name__="target_info"})'),
    ],
)
def test_spellings_of_one_result_are_equal(one, other):
    assert lower(one) == lower(other)


def test_different_results_are_kept_apart():
    texts = [
        *("x", "x offset 1ms", "x @ 0", "x @ start()", "x @ end()", "-x", "timestamp(x)"),
        *("x[1s]", "x[1500ms]", "x[1s:1s]", "x - y", "y - x", "x - 1", "1 - x", "x / 0", "x / -0"),
        *('x{a="b"}', 'x{a=~"b"}', 'x{a!="b"}', 'x{a!~"b"}', r'x{a="\n"}', r'x{a="\\n"}'),
        *('x{a="#"}', 'x{a="§0"}', 'x{a="b",c="d"}', "x > 1", "x > bool 1"),
        *("sum(x)", "sum without () (x)", "sum by (a) (x)", "sum without (a) (x)"),
        *("x + y", "x + on () y", "x + on () group_left y", "x + on () group_right y"),
        *("x + fill(0) y", "x + fill_left(0) y"),
    ]
    assert len({lower(text) for text in texts}) == len(texts)
    assert lower("x", datasource="eu") != lower("x", datasource="us")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("14.4 * 0.001", 14.4 * 0.001),
        ("1 > bool 2", 0.0),
        ("-2 ^ 2", -4.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("1 / 0", math.inf),
        ("1 / -0", -math.inf),
        ("0 / 0", math.nan),
        ("-7 % 2", -1.0),
        ("1 % 0", math.nan),
        ("Inf % 2", math.nan),
        ("3 % Inf", 3.0),
        ("(-8) ^ 0.5", math.nan),
        ("0 ^ -1", math.inf),
        ("(-0) ^ -1", -math.inf),
        ("(-10) ^ 999", -math.inf),
        ("(-10) ^ 1000", math.inf),
        ("NaN != bool NaN", 1.0),
        ("1 atan2 0", math.pi / 2),
        ('("text")', "text"),
    ],
)
def test_constants_fold_as_ieee_floats_do(text, value):
    assert lower(text) == Expr(op.Constant(value))


def test_literals_are_arguments_and_not_inputs():
    expr = lower('count_values("v", topk(2 + 1, clamp(x, -1, scalar(y))))')
    assert expr.operator == op.Aggregate("count_values", arguments=("v", None))
    assert expr.inputs[0].operator.arguments == (3.0, None)
    assert expr.inputs[0].inputs[0].operator.arguments == (None, -1.0, None)
    assert not any(isinstance(each.operator, op.Constant) for each in walk(expr))


def test_matching_is_set_exactly_between_vectors():
    expected = Matching(Grouping(("a",)), Many.RIGHT, ("b",))
    assert lower("x / on (a) group_right (b) y").operator.matching == expected
    assert lower("x unless y").operator.matching == Matching()
    assert lower("x / scalar(y)").operator.matching is None
    assert lower("time() - scalar(y)").type is ValueType.SCALAR


def test_timestamp_sees_a_samples_time_only_straight_on_a_selector():
    assert lower("timestamp((x))") == Expr(op.Latest(Window(5 * MINUTE), timestamps=True), (X,))
    assert lower("timestamp(timestamp(x))").operator == op.Function("timestamp")
    assert lower("timestamp(-x)").operator == op.Function("timestamp")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('absent(x{b="2",a="1",c=~"3",d=""})', ("a", "1", "b", "2")),
        ('absent_over_time((x{a="1"}[5m]))', ("a", "1")),
        ('absent(x{a="1",a="2",b="3"})', ("b", "3")),
        ('absent(x{a="1",a!="2"})', ()),
        ('absent(x{a!="2",a="1"})', ("a", "1")),
        ('absent(sum(x{a="1"}))', ()),
        ('absent_over_time(x{a="1"}[5m:])', ()),
    ],
)
def test_absent_carries_its_labels(text, labels):
    assert lower(text).operator.arguments == (None, *labels)


def test_info_reads_target_info_unless_told_otherwise():
    assert lower('info(x, {a=~".*"})').inputs[1].inputs == lower('target_info{a=~".*"}').inputs
    assert lower('info(x, {__name__="build"})').inputs[1].inputs == lower("build").inputs


def test_or_in_a_selector():
    a, b, c = (Matcher(label, MatchOp.EQUAL, "1") for label in "abc")
    either = selection('x{a="1",c="1" or b="1",c="1"}', metricsql=True)
    assert either == Selection("x", (c,), ((a,), (b,)))


@pytest.mark.parametrize(
    ("text", "shifted"),
    [
        ("x offset 1m", "x offset 2m"),
        ("x offset -1m", "x"),
        ("x @ 100", "x @ 100"),
        ("x @ end()", "x @ end() offset 1m"),
        ("max_over_time(rate(x[5m])[1h:1m])", "max_over_time(rate(x[5m])[1h:1m] offset 1m)"),
        ("(x @ start())[1h:1m]", "(x @ start() offset 1m)[1h:1m] offset 1m"),
        ("vector(time())[1h:1m]", "vector(time())[1h:1m] offset 1m"),
        ("time() - x", "(time() - 60) - x offset 1m"),
        ("hour()", "hour(vector(time() - 60))"),
        ("hour(x)", "hour(x offset 1m)"),
        ("timestamp(x)", "timestamp(x offset 1m)"),
        ("timestamp(-x)", "timestamp(-x offset 1m) - 60"),
        ("predict_linear(x[1h], 600)", "predict_linear(x[1h] offset 1m, 540)"),
    ],
)
def test_an_offset_moves_the_whole_evaluation(text, shifted):
    assert lower(text, offset=MINUTE) == lower(shifted)


def test_a_parameter_equals_only_itself():
    text = '{job=~"${job}-(a|b)"}'
    ours, theirs = ({"job": Parameter(dashboard, "job")} for dashboard in ("ours", "theirs"))
    (matcher,) = selection(text, parameters=ours).matchers
    assert matcher.parameters == (Parameter("ours", "job"),)
    assert lower(text, parameters=ours) != lower(text, parameters=theirs)
    assert selection('{__name__="${job}"}', parameters=ours).metric is None


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x * 0e0 + 00e-1 + 010.5 + 017 + 09", "x * 0 + 0 + 10.5 + 15 + 9"),
        ("x + fill(-1m) y", "x + fill(-60) y"),
        ('x{or="a", b="c", OR!="d"}', 'x{"or"="a", b="c", "OR"!="d"}'),
        (":1_5m:rate", '{__name__=":1_5m:rate"}'),
        ("sum(+x) - (+2)", "sum(x) - 2"),
    ],
)
def test_what_the_parser_misreads_is_read_as_prometheus_reads_it(text, plain):
    assert lower(text) == lower(plain)


@pytest.mark.parametrize("text", ["timestamp(+x)", 'absent((+x{a="b"}))'])
def test_a_plus_that_would_hide_a_selector_is_declined(text):
    with pytest.raises(QueryError, match=r"unary \+") as caught:
        lower(text)
    assert caught.value.code is Refusal.UNSUPPORTED
