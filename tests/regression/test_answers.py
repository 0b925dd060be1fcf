"""A corpus case that states answers. Every expected value here is worked out by hand."""

import pytest
import yaml

from planner.errors import InputError
from planner.regression.corpus import Corpus
from planner.regression.planned import plan_case

SERIES = """
    start: 60
    series:
      x{job="a"}: {15: 1, 30: 2, 60: 4, 90: 8, 100: stale}
      x{job="b"}: {60: NaN, 120: 0.5}
"""
TABLE = """
sources:
  sales:
    type: table
    time_column: ts
    columns: {ts: timestamp, city: text, price: double}
"""
ROWS = """
    tables:
      sales:
        - {ts: "1970-01-01 00:00:10", city: Oslo, price: 1.5}
        - {ts: "1970-01-01 00:00:20", city: Oslo, price: 2}
        - {ts: "1970-01-01 00:00:30"}
"""
BY_CITY = "SELECT city, count(*), sum(price), max(ts) FROM sales GROUP BY city ORDER BY city"
OSLO, NOWHERE = "[Oslo, 2, 3.5, '1970-01-01T00:00:20Z']", "[null, 1, null, '1970-01-01T00:00:30Z']"


@pytest.fixture
def problems(tmp_path):
    def of(query, answer, data=SERIES, head=""):
        keys = {"sql": query, "dialect": "duckdb"} if head else {"promql": query}
        queries = yaml.safe_dump({"queries": [{"id": "q", "every": "1m", **keys}]})
        text = f"why: A test.{head}\n{queries}expect:\n  data:{data}\n  answers:\n    - {answer}\n"
        (tmp_path / "case.yaml").write_text(text)
        return plan_case(Corpus(tmp_path, tmp_path / "snapshots"), tmp_path / "case.yaml").problems

    return of


@pytest.mark.parametrize(
    ("query", "time", "right", "wrong"),
    [
        ("sum(sum_over_time(x[1m]))", 120, "series: {'{}': 8.5}", "series: {'{}': 8.5001}"),
        ("x", 120, """series: {'x{job="b"}': 0.5}""", """series: {'{job="b"}': 0.5}"""),
        ("sum(x)", 60, "series: {'{}': NaN}", "series: {'{}': 4}"),
        ("x > 100", 60, "series: {}", """series: {'x{job="a"}': 4}"""),
        ("sum(x) * 1e-12", 120, "series: {'{}': 5e-13}", "series: {'{}': 6e-13}"),
        (
            'x{job="a"}[40s]',
            60,
            """series: {'x{job="a"}': {30: 2, 60: 4}}""",
            """series: {'x{job="a"}': {60: 4}}""",
        ),
        ("time() / 2", 120, "value: 60", "value: 30"),
        ("sum(x) + on () group_right x + on () x", 60, "error: true", "series: {}"),
        ("x", 60, "error: false", "error: true"),
    ],
)
def test_an_answer_can_hold_and_fail(problems, query, time, right, wrong):
    assert not problems(query, f"{{query: q, time: {time}, {right}}}")
    (line,) = problems(query, f"{{query: q, time: {time}, {wrong}}}")
    assert line.startswith(f"answers: q at {time}, computed as written: ")


@pytest.mark.parametrize(
    ("keys", "holds"),
    [
        (f"rows: [{NOWHERE}, {OSLO}]", True),
        (f"rows: [{OSLO}, {NOWHERE}], ordered: true", True),
        (f"rows: [{NOWHERE}, {OSLO}], ordered: true", False),
        (f"rows: [{OSLO}]", False),
        (f"rows: [{OSLO}, {OSLO}, {NOWHERE}]", False),
        (f"rows: [{OSLO}, {NOWHERE.replace('1, null', '1, 0')}]", False),
    ],
)
def test_rows_are_a_bag_unless_they_are_ordered(problems, keys, holds):
    assert (not problems(BY_CITY, f"{{query: q, time: 60, {keys}}}", ROWS, TABLE)) == holds


@pytest.mark.parametrize(
    ("answer", "data", "message"),
    [
        ("{query: p, time: 60, series: {}}", SERIES, "no query has the id `p`"),
        ("{query: q, time: 90, series: {}}", SERIES, "no evaluation of q at 90"),
        ("{query: q, time: 60}", SERIES, "one of the keys series, value, rows, error"),
        ("{query: q, time: 60, rows: []}", SERIES, "as `series`"),
        ("{query: q, time: 60, series: {'x{job=a}': 1}}", SERIES, "cannot read a label"),
        ("{query: q, time: 60, series: {x: '1,5'}}", SERIES, "must be a number"),
        ("{query: q, time: 60, series: {}}", " {series: {'{a=\"b\"}': {0: 1}}}", "no metric name"),
        ("{query: q, time: 60, series: {}}", " {series: {x: {1: 1, 1.0: 2}}}", "given twice"),
        ("{query: q, time: 60, series: {}}", " {serie: {}}", "did you mean `series`"),
    ],
)
def test_a_mistake_in_an_answer_or_its_data_is_named_with_its_line(problems, answer, data, message):
    with pytest.raises(InputError, match=rf"case\.yaml:\d+: .*{message}"):
        problems("x", answer, data)
