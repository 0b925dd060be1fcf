import math

import pytest

from planner.cardinality import Estimator
from planner.frontend.promql import lower
from planner.ir.facts import Facts, Source
from planner.ir.selection import Matcher, MatchOp, Parameter
from planner.ir.time import MINUTE, SECOND

LABELS = {"job": 5, "instance": 200}
API = frozenset({Matcher("job", MatchOp.EQUAL, "api")})
FACTS = Facts(
    {
        ("", "x"): (Source(1000, SECOND, labels=LABELS),),
        ("", "up"): (Source(200, non_negative=True, labels=LABELS),),
        ("", "measured"): (Source(1000, labels=LABELS, selectors={API: 120}),),
        ("", "x_bucket"): (Source(12_000, labels={**LABELS, "le": 12}),),
        ("", "slo"): (
            Source(10, MINUTE, non_negative=True, other_labels=1, static_labels={"name": "a"}),
            Source(30, 30 * SECOND, other_labels=1, static_labels={"name": "b"}),
        ),
    }
)
PARAMETERS = {name: Parameter("d", name, selects_all=name == "all") for name in ("u", "v", "all")}


def shape(text):
    return Estimator(FACTS).shape(lower(text, parameters=PARAMETERS, metricsql=True))


@pytest.mark.parametrize(
    ("text", "series"),
    [
        ("x", 1000),
        ("unlisted", 1000),
        ('x{job="a"}', 200),
        ('x{job!="a"}', 800),
        ('x{job!=""}', 1000),
        ('x{job=~"a|b"}', 400),
        (r"x{job=~`(a\.b|c)`}", 400),
        ('x{job!~"a|b"}', 600),
        ('x{job!="a",job!="b"}', 600),
        ('x{job="a",job!="b",job=~"a.*"}', 200),
        ('x{job=~"a|b",job=~"b|c"}', 200),
        ('x{job=~"a.*",job!="b"}', 500),
        ('x{job=~"a.*",job!="ab"}', 400),
        ('measured{job="api",job!="web"}', 120),
        ('x{job=~".+"}', 1000),
        ('x{job=~"a.*"}', 500),
        ('x{unlisted="a"}', 100),
        ('x{job="a",instance="b",unlisted="c"}', 1),
        ('x{job="a" or instance="b"}', 205),
        ('measured{job="api"}', 120),
        ('measured{job="api",unlisted="a"}', 12),
        ('measured{job="web"}', 200),
        ("sum(x)", 1),
        ("sum by (job) (rate(x[5m]))", 5),
        ('sum by (job) (x{job=~"a|b"})', 2),
        ("sum by (job, instance, unlisted) (x)", 1000),
        ("sum without (instance) (x)", 5),
        ("sum by (instance) (sum by (job) (x))", 1),
        ("histogram_quantile(0.9, x_bucket)", 1000),
        ("histogram_quantile(0.9, sum by (job, le) (x_bucket))", 5),
        ("topk by (job) (3, x)", 15),
        ("topk(5000, x)", 1000),
        ("limit_ratio(-0.25, x)", 250),
        ("x / up", 200),
        ("x * on (instance) group_left up", 1000),
        ("up * on (instance) group_right x", 1000),
        ("x or up", 1200),
        ("up unless x", 200),
        ("scalar(x) * up", 200),
        ("absent(x)", 1),
        ('sum by (to) (label_replace(x, "to", "$1", "job", "(.*)"))', 5),
        ('sum by (to) (label_replace(x, "to", "fixed", "", ""))', 1),
        ('sum by (to) (label_join(x, "to", "-", "job", "unlisted"))', 50),
        ("slo", 40),
        ('slo{name="a"}', 10),
        ('slo{name!~"a"}', 30),
        ('slo{name="neither"}', 1),
        ("sum by (name) (slo)", 2),
    ],
)
def test_series(text, series):
    assert shape(text).series == pytest.approx(series)


@pytest.mark.parametrize(
    ("text", "series", "bindings"),
    [
        ('x{job="${u}"}', 200, 5),
        ('x{job=~"${all}"}', 1000, 1),
        ('x{job="${u}"} / x{job="${u}"} offset 1h', 200, 5),
        ('sum(x{job="${u}"}) / sum(x{instance="${v}"})', 1, 1000),
        ('up{job="${u}",instance="${v}"}', 1, 200),
        ('slo{name="${u}"}', 20, 2),
        ('slo{name=~"${all}"}', 40, 1),
    ],
)
def test_a_variable_selects_one_value_and_counts_the_others(text, series, bindings):
    assert (shape(text).series, shape(text).bindings) == pytest.approx((series, bindings))


def test_sample_rates():
    assert shape("x[5m]").samples_per_second == 1
    assert shape("x[5m:10s]").samples_per_second == 0.1
    assert shape("slo[5m]").samples_per_second == pytest.approx((10 / 60 + 30 / 30) / 40)


@pytest.mark.parametrize(
    "text",
    [
        "sum(rate(up[5m])) / 2",
        "abs(x)",
        "x > bool 0",
        "up and x",
        "clamp_min(x, 0)",
        'slo{name="a"}',
    ],
)
def test_non_negative(text):
    assert shape(text).non_negative


@pytest.mark.parametrize(
    "text",
    [
        *("x", "slo", "-up", "up - up", "up * -1", "up / -0", "up or x", "ln(up)"),
        *("delta(up[5m])", "quantile(-1, up)", "clamp_max(up, -1)", "up + fill(-1) up"),
        "timestamp(up)",
    ],
)
def test_may_be_negative(text):
    assert not shape(text).non_negative


@pytest.mark.parametrize("k", ["NaN", "Inf", "-1", "1e308"])
def test_any_parameter_gives_a_finite_estimate(k):
    for name in ("topk", "limit_ratio"):
        assert 1 <= shape(f"{name} by (job) ({k}, x)").series < math.inf
