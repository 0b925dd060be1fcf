import re

import pytest

from planner.analysis.selections import selections_in
from planner.frontend.promql import lower
from planner.frontend.promql.printing import promql
from planner.importers import load_workload
from planner.optimizer.prometheus.existing import datasources
from planner.optimizer.prometheus.holds import in_promql


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - c) - d",
        "(a ^ b) ^ c ^ d",
        "(-2) ^ a",
        "(-a) ^ 2",
        "-(a + b) * (-0)",
        "(a or b) and c unless (d and e)",
        "a > bool 1e+16 == Inf != NaN",
        "a * on (k) group_left () (b + c)",
        "a / ignoring (j, k) group_right (m) b",
        "a and on () b",
        "max_over_time((a + b)[1h:30s500ms] offset -1d)",
        "max_over_time((a offset 1m)[1h:1m] @ end())",
        "rate(a[5m] offset 1h @ 1.500)",
        "timestamp(a offset 1m) + timestamp(timestamp(a))",
        'absent(a{k!="2", k="1"}) or absent_over_time(a{k="1", k!="2"}[1m])',
        '{__name__="sum"} + {__name__="a.b", "c.d"="e"} + {__name__=~"a|b"}',
        'sum by ("a.b") (x) / sum without () (x) / topk(scalar(k), x)',
        r'label_replace(a{k=~"\\d\"\n\U00002028é"}, "k", "$1", "j", "(.*)")',
        'info(a, {__name__="target_info", k=~".+"})',
        '"text"',
    ],
)
def test_a_query_in_its_plainest_form_is_printed_as_it_was_written(text):
    assert promql(lower(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("a > 14.4 * (1 - 0.999)", "a > (14.4 * (1 - 0.999))"),
        ("(\n1 / 3\n) ^ a", "(1 / 3) ^ a"),
        ("clamp_max(a, 0.1 + 0.2)", "clamp_max(a, 0.1 + 0.2)"),
        ("a / (60 * 60)", "a / 3600"),
        ("a * 0.1 + 0.2", "a * 0.1 + 0.2"),
        ('a{k="1/3 09/0 1e999*2"} > 0.5', 'a{k="1/3 09/0 1e999*2"} > 0.5'),
    ],
)
def test_arithmetic_is_kept_where_its_result_is_long(text, printed):
    assert promql(lower(text), [text]) == printed
    assert lower(printed) == lower(text)


@pytest.mark.parametrize("folder", ["rules", "dashboards"])
def test_every_real_query_lowers_back_to_its_expression(real_files, folder):
    workload = load_workload([real_files / folder])
    queries = [q for q in workload.queries if in_promql(q) and not q.usage.scope_keys]
    assert len(queries) > 600
    for query in queries:
        matchers = [matcher for each in selections_in(query.expr) for matcher in each.matchers]
        parameters = {
            spelling: each
            for matcher in matchers
            for each in matcher.parameters
            for spelling in re.findall(rf"\$\{{({each.name}(?::[^}}]*)?)\}}", matcher.value)
        }
        datasource = "".join(datasources(query.expr))
        again = lower(
            promql(query.expr, [query.text]), parameters=parameters, datasource=datasource
        )
        assert again == query.expr, query.id
