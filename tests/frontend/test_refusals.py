import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from planner.frontend import QueryError, Refusal
from planner.frontend.promql import lower
from planner.frontend.promql.prescan import MAX_LENGTH, MAX_NESTING, MAX_OPERATORS
from planner.ir.expr import walk


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sum(x", "never closed"),
        ("sum(x]", "closed by"),
        ("x)", "closes nothing"),
        ('x{a="b}', "string"),
        ("x +", "not valid PromQL"),
        ("rate(x)", "expected type matrix"),
        ("rate(+x[5m])", "unary expression"),
        ("(+x)[5m]", "only allowed"),
        ('+"a"', "unary expression"),
        ("x[$__interval]", "only in dashboards"),
        ("x{a=“b”}", "unexpected character"),
        (r'x{a=~"\d"}', "double the backslash"),
        ('x{a=~"("}', "regular expression for a"),
        ('x{a=~"(?=b)"}', "regular expression for a"),
        ('{a=~".*"}', "needs a metric name"),
        ('x{__name__="y"}', '"y"'),
        ("x[0s]", "at least 1ms"),
        ("x[1m:0.0001]", "at least 1ms"),
        ("x[1m - 2m]", "at least 1ms"),
        ("x[step()]", "are 0 in an instant query"),
        ("x[1m / (2 - 2)]", "divides by zero"),
        ("x[1m % 0]", "divides by zero"),
        ("x[1m *]", "not a duration"),
        ("x[scalar(y)]", "not a duration"),
        ("x[step]", "not a duration"),
        ("x[1 > bool 0]", "not a duration"),
        ("x[min_of(1m)]", "not a duration"),
        ("x[max_of(1m, NaN)]", "292 years"),
        ("x[10 ^ 400]", "292 years"),
        ('{a!="b"}', "needs a metric name"),
        ("x[1e30]", "292 years"),
        ("x offset -Inf", "292 years"),
        ("x offset NaN", "292 years"),
        ("x @ 1e300", "out of bounds"),
        ("x @ NaN", "out of bounds"),
    ],
)
def test_a_refusal_gives_the_cause_and_quotes_the_query(text, cause, capfd):
    with pytest.raises(QueryError, match=re.escape(cause)) as caught:
        lower(text)
    assert caught.value.code is Refusal.SYNTAX
    assert str(caught.value).endswith(text)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("metricsql", [False, True])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("rate(x[5m] anchored)", "anchored"),
        ("x smoothed offset 1m", "smoothed"),
        ("x </ 5", "</"),
        ("x offset (1m) * 2", "offset (…) * 2"),
        ("info(x - x offset 1h)", "info"),
        ('absent(x{__unit__="bytes"})', "__unit__"),
    ],
)
def test_valid_promql_that_is_not_lowered_is_refused_by_name(text, name, metricsql):
    with pytest.raises(QueryError) as caught:
        lower(text, metricsql=metricsql)
    assert caught.value.code is Refusal.UNSUPPORTED
    assert name in caught.value.cause.partition(", in: ")[0]


@pytest.mark.parametrize(
    ("build", "limit", "groups"),
    [
        (lambda n: "x" + "+x" * n, MAX_OPERATORS, MAX_OPERATORS + 2),
        (lambda n: "x" + "^x" * n, MAX_OPERATORS, MAX_OPERATORS + 2),
        (lambda n: "-" * n + "x", MAX_OPERATORS, MAX_OPERATORS + 2),
        (lambda n: "abs(" * n + "x" + ")" * n, MAX_NESTING, MAX_NESTING + 2),
        (lambda n: "x[1" + "^1" * n + "]", MAX_OPERATORS, 2),
        (lambda n: "x" * n, MAX_LENGTH, 2),
    ],
)
def test_a_query_at_a_limit_lowers_and_one_past_it_is_refused(build, limit, groups):
    assert len(list(walk(lower(build(limit))))) == groups
    with pytest.raises(QueryError, match=f"limit of {limit:,}") as caught:
        lower(build(limit + 1))
    assert caught.value.code is Refusal.LIMIT
    assert len(str(caught.value)) < 400


def test_strings_and_comments_count_towards_no_limit_but_length():
    noise = "(+" * MAX_OPERATORS
    assert lower(f'x{{a="{noise}"}} # {noise}').reads_data


TOKENS = [
    *("x", "sum", "rate", "info", "absent", "timestamp", "by", "on", "or", "bool", "offset"),
    *("start()", "group_left", "5m", "0s", "1e99", "Inf", "0x", ".5", '"a"', "`\\`", "a=~"),
    *'()[]{}:,@+-^>#"§ \n',
]


@settings(
    derandomize=True, max_examples=500, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(
    st.sampled_from(["", "x", "x[", "x{", "x @ "]), st.lists(st.sampled_from(TOKENS), max_size=6)
)
def test_any_text_lowers_or_is_refused(start, tokens):
    text = start + "".join(tokens)
    try:
        expr = lower(text)
    except QueryError:
        return
    assert expr == lower(f"({text}\n)")


def test_prometheus_own_test_queries_lower(conformance_scripts):
    """All but those that must fail, and those in syntax that the parser does not have."""
    evaluation = re.compile(
        r"^eval (?:instant at \S+|range from \S+ to \S+ step \S+) (.*)\n(.*)", re.M
    )
    queries = [
        query
        for script in sorted((conformance_scripts / "promqltest").glob("*.test"))
        for query, following in evaluation.findall(script.read_text())
        if "expect fail" not in following
    ]
    refused = []
    for query in queries:
        try:
            lower(query)
        except QueryError as error:
            refused.append(str(error))
    assert len(queries) > 1000
    assert refused == []


def test_bytes_that_are_no_utf8_are_declined_since_prometheus_takes_them():
    with pytest.raises(QueryError, match="UTF-8") as caught:
        lower(r'x{a="\xff"}')
    assert caught.value.code is Refusal.UNSUPPORTED
