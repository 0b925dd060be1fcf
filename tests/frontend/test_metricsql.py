import pytest

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.cardinality import Estimator
from planner.frontend import QueryError, Refusal
from planner.frontend.promql import is_promql, lower
from planner.frontend.promql.metricsql import EXTENSIONS
from planner.ir.expr import Expr
from planner.ir.selection import Rows, Selection
from planner.ir.time import MINUTE, Window
from tests.building import workload


def metricsql(text, **options):
    return lower(text, metricsql=True, **options)


def refusal(text, **options):
    with pytest.raises(QueryError) as caught:
        lower(text, **options)
    return caught.value


@pytest.mark.parametrize(
    ("text", "promql"),
    [
        ("median_over_time(x[5m])", "quantile_over_time(0.5, x[5m])"),
        ("range_over_time(x[5m])", "max_over_time(x[5m]) - min_over_time(x[5m])"),
        ("tlast_over_time(x[5m:1m])", "ts_of_last_over_time(x[5m:1m])"),
        ('x{a="1" or a="1",b="2"}', 'x{a="1"}'),
        ("histogram_quantile(0.9, sum by (le) (x))",) * 2,
        (
            "histogram_share(1, sum by (le) (x))",
            "histogram_fraction(-Inf, 1, sum by (le) (x)) > -Inf",
        ),
        ("sum(rate(x[5m])) / on (a) group_left y",) * 2,
    ],
)
def test_what_promql_can_say_is_the_same_group(text, promql):
    assert metricsql(text) == lower(promql)
    assert is_promql(metricsql(text))


@pytest.mark.parametrize(
    "text",
    [
        'sum(x{a="1" or b="2"})',
        "1 + distinct_over_time(x[5m])",
        "histogram_quantile(0.9, sum by (vmrange) (x))",
        "histogram_quantile(0.9, topk by (le) (1, x))",
        "histogram_share(1, x)",
    ],
)
def test_the_rest_is_not_promql(text):
    assert not is_promql(metricsql(text))


def test_sql_is_not_promql():
    rows = Expr(op.Range(Window(MINUTE)), (Expr(op.Scan(Selection("t", rows=Rows("ts")))),))
    assert not is_promql(Expr(op.Aggregate("sum"), (rows,)))
    assert not is_promql(Expr(op.ResidualQuery("SELECT 1")))


def test_branches_have_no_order_and_are_not_a_conjunction():
    either = metricsql('x{a="1" or b="2"}')
    assert either == metricsql('x{b="2" or a="1"}') != metricsql('x{a="1",b="2"}')


@pytest.mark.parametrize("name", EXTENSIONS)
@pytest.mark.parametrize("call", ["#(x[5m])", "1 + # (x)", "# # why\n(1, x)"])
def test_promql_refuses_an_extension_whatever_was_parsed_before(name, call):
    metricsql("lag(x[5m])")
    error = refusal(call.replace("#", name, 1))
    assert error.code is Refusal.UNKNOWN_FUNCTION
    assert f"PromQL has no function {name}; it is MetricsQL's" in error.cause


def test_promql_refuses_or_in_a_selector():
    assert "PromQL has no `or` in a selector" in refusal('absent(x{a="1" or b="2"})').cause


@pytest.mark.parametrize(
    "text", ["lag", "sum by (lag) (job:lag)", 'x{a="lag(", or="1"} # lag(x)', "lag or (lag)"]
)
def test_an_extension_reserves_no_name(text):
    assert lower(text) == metricsql(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rate(x)", "implicit rollups are not supported: rate needs a range"),
        ("lag(sum(x))", "implicit rollups are not supported: lag needs a range"),
        ("sum(x[5m])", "implicit rollups"),
        ("abs(x[5m])", "implicit rollups"),
        ("x[5m] > 1", "implicit rollups"),
        ("-x[5m]", "implicit rollups"),
        ("rate(sum(x)[5m])", "ranges on non-selectors"),
        ("x / (vector(1)[5m])", "ranges on non-selectors"),
        ("sum(x) offset 1h", "offset on a non-selector"),
        ("sum(x) or 0", "scalars in place of vectors"),
        ("abs(-1)", "scalars in place of vectors"),
        ("sum(x) default 0", "operator default"),
        ("x ifnot (y)", "operator ifnot"),
        ("rate(x[5m]) keep_metric_names", "modifier keep_metric_names"),
        ("sum(x) by (a) limit 3", "modifier limit"),
        ("WITH (f = x) f + f", "WITH templates"),
        ('with (f(a) = a + 1, s = {k="v"}) f(x{s})', "WITH templates"),
        ("running_sum(x)", "function running_sum"),
        ("topk_max(3, x) by (a)", "function topk_max"),
        ("median by (a) (x)", "function median"),
        ("RATE(x[5m])", "function RATE"),
        ("rate(x[5i])", "literal 5i"),
        ("rate(x[1.5h])", "literal 1.5h"),
        ("x > 8Ki", "literal 8Ki"),
        ("max_over_time(x[:])", "subquery with no range"),
        ("sum(x, y)", "several arguments"),
        ("(x, y)", "list of queries"),
        ("1 > 2", "without bool"),
        ('{a=~".*"}', "every series"),
        ('disk.free{mount.point="/"}', "unquoted name disk.free"),
        (r"disk\-free", "unquoted name"),
        ("x @ (end() - 1h)", "expression after @"),
        ('x * on (a) group_left (*) prefix "p_" y', "* for every label"),
        ('histogram_quantile(0.9, x, "bounds")', "third argument"),
        ("clamp_max(x, y)", "vectors in place of scalars"),
    ],
)
def test_what_only_victoriametrics_takes_is_refused_by_name(text, cause):
    error = refusal(text, metricsql=True)
    assert error.code is Refusal.UNSUPPORTED
    assert cause in error.cause


@pytest.mark.parametrize(
    "text",
    [
        *("x +", 'x + "a"', "default + if +", "lag(x[5m], 1)", "x default", "with (f =) x"),
        *("rate(x) +", "running_sum(x) y", "x[5x]", "x{a=b}", "x[5m] anchored +", "x && y"),
        *("sum by job (x)", "histogram_quantile(x)", "rate(x[5m]) by (a)", "x limit 3"),
    ],
)
def test_a_mistake_is_not_blamed_on_a_missing_feature(text):
    assert refusal(text, metricsql=True).code is Refusal.SYNTAX


@pytest.mark.parametrize("text", ["rat(x[5m])", "running_sum(rat(x)) default 0"])
def test_a_function_of_neither_language_is_named(text):
    error = refusal(text, metricsql=True)
    assert error.code is Refusal.UNKNOWN_FUNCTION
    assert "neither PromQL nor MetricsQL has a function rat" in error.cause


def test_a_lag_may_be_kept_unless_its_window_is_pinned():
    assert metricsql("lag(x[5m] offset 1m)").settled
    assert not metricsql("lag(x[5m] @ end())").settled


def test_converted_buckets_have_their_own_size_and_keys():
    loaded = workload("x", sources={"x": {"series": 200, "labels": {"job": 10, "vmrange": 20}}})
    quantile, estimator = metricsql("histogram_quantile(0.9, x)"), Estimator(loaded.facts)
    (buckets,) = quantile.inputs
    assert estimator.shape(buckets).series == 10 * 22
    assert estimator.shape(quantile).series == 10
    assert [chain_of(buckets).keeps(each) for each in ("job", "vmrange", "le")] == [1, 0, 0]
