"""SQL plans give DuckDB's answers to the text as it was written."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import pytest

from planner import operators as op
from planner.checking.answers.oracle import disagreement, duckdb_answer
from planner.data.tables.loading import make_tables
from planner.ir.schedule import Schedule
from planner.runtime.engine import compile_baseline, run
from planner.runtime.errors import EvaluationError
from planner.runtime.values import Table
from tests.runtime.querying import (
    NO_SAMPLES,
    TABLES,
    outcomes,
    sample_tables,
    sql_workload,
    table,
)
from tests.runtime.running import compiled, every, kinds_of_store

MINUTE_AGO = "now() - INTERVAL 1 MINUTE"
OPEN = f"ts > {MINUTE_AGO}"
WINDOWS = {
    "open": OPEN,
    "closed": f"ts BETWEEN {MINUTE_AGO} AND now()",
    "closed then open": f"ts >= {MINUTE_AGO} AND ts < now()",
    "shifted": f"{OPEN} AND ts <= now() - INTERVAL 20 SECOND",
}
MERGEABLE = (
    "count(*), count(x), count(city), sum(n), sum(x), sum(price), sum(ok), avg(n), avg(price), "
    "min(x), max(n), min(price), max(ts), var_pop(x), stddev_pop(n), var_samp(x), stddev_samp(x)"
)
HOLISTIC = (
    "median(x), quantile_cont(n, 0.9), quantile_disc(x, 0.07), quantile_disc(price, 0.5), "
    "quantile_disc(n, 0), quantile_disc(n, 1), count(DISTINCT city), count(DISTINCT x), "
    "entropy(code)"
)
QUERIES = [
    *(f"SELECT {each} FROM t WHERE {OPEN}" for each in (MERGEABLE, HOLISTIC)),
    *(f"SELECT city, {each} FROM t WHERE {OPEN} GROUP BY city" for each in (MERGEABLE, HOLISTIC)),
    *(
        f"SELECT {key}, count(*) FROM t WHERE {OPEN} GROUP BY ALL"
        for key in (
            *("x", "price, ok", "ts", "ts::DATE", "n % 3, code", "upper(city)", "[code, n % 2]"),
            "time_bucket(INTERVAL 15 SECOND, ts)",
        )
    ),
    *(
        f"SELECT count(*), sum(n) FROM t WHERE {test}"
        for test in (
            *("city = ''", "city = ''''", "city <> 'Oslo'", "city IN ('Rome', 'Łódź\n')", "x = 0"),
            *("city IS NULL", "NOT ok", "code NOT IN (404, 500)", "x > 3 OR code = 500", "false"),
            *("ts IS NULL", "ts <= now()", f"ts < {MINUTE_AGO}", "ts > '1970-01-01 00:00:30'"),
            "ts BETWEEN '1970-01-01 00:00:10' AND '1970-01-01 00:00:40'",
        )
    ),
    "SELECT land, count(*) FROM cities GROUP BY land",
    "SELECT now(), 1 + 1",
    f"SELECT city, count(*) FILTER (code = 500) / count(*) FROM t WHERE {OPEN} GROUP BY city",
    f"SELECT city, sum(n) AS s FROM t WHERE {OPEN} GROUP BY city HAVING s > 100",
    f"SELECT city, avg(x) AS a FROM t WHERE {OPEN} GROUP BY city ORDER BY a DESC LIMIT 2",
    f"SELECT 2 * median(x), median(x) * 1000 FROM t WHERE {OPEN}",
    f"SELECT sqrt(sum(c * c)) FROM (SELECT count(*) AS c FROM t WHERE {OPEN} GROUP BY city)",
    f"SELECT * FROM t WHERE {OPEN} AND code = 404",
    f"SELECT land, sum(n) FROM t LEFT JOIN cities USING (city) WHERE {OPEN} GROUP BY land",
    f"SELECT city, rank() OVER (ORDER BY sum(n)) FROM t WHERE {OPEN} GROUP BY city",
    f"SELECT city FROM cities EXCEPT SELECT DISTINCT city FROM t WHERE {OPEN}",
]


def agrees_with_duckdb(plan, start=40_000, end=260_000):
    """The run goes on until the windows are empty."""
    queries = {query.id: query.text for query in plan.plan.workload.queries}
    answers = list(run(plan, NO_SAMPLES, start, end, sample_tables()))
    for answer in answers:
        text = queries[answer.query]
        oracle = duckdb_answer(text, TABLES, sample_tables(), answer.time)
        assert isinstance(oracle, Table), oracle
        problem = disagreement(answer.result, oracle, ordered="LIMIT" in text)
        assert problem is None, (text, answer.time)
    return {each.query for each in answers if each.result.rows} == set(queries)


def operators(plan):
    return [node.computation.operator for node in plan.plan.nodes]


@pytest.mark.parametrize("text", QUERIES)
def test_the_baseline(text):
    assert agrees_with_duckdb(compile_baseline(sql_workload(text, schedule=every(70, 50))))


@pytest.mark.parametrize("window", WINDOWS)
def test_panes_with_no_raw_rows(window):
    text = f"SELECT city, {MERGEABLE} FROM t WHERE {WINDOWS[window]} GROUP BY city"
    plan = compiled(sql_workload(text, raw_retained=False))
    panes = [each for each in operators(plan) if isinstance(each, op.Panes)]
    assert any(each.instants for each in panes) == (window == "closed")
    assert agrees_with_duckdb(plan)


def test_ragged_ends_at_unknown_times():
    text = "SELECT city, sum(n) FROM t WHERE ts >= now() - INTERVAL 2 MINUTE GROUP BY city"
    plan = compiled(sql_workload(text, schedule=Schedule(rate=1 / 7.001)))
    assert any(isinstance(each, op.RaggedMerge) for each in operators(plan))
    assert agrees_with_duckdb(plan)


def test_filters_and_coarser_groups_from_shared_results():
    plan = compiled(
        sql_workload(
            f"SELECT city, code, sum(n) FROM t WHERE {OPEN} GROUP BY ALL",
            f"SELECT city, code, sum(n) FROM t WHERE {OPEN} AND city <> 'Oslo' GROUP BY ALL",
            f"SELECT code, sum(n) FROM t WHERE {OPEN} GROUP BY ALL",
            f"SELECT sum(n) FROM t WHERE {OPEN}",
        )
    )
    assert any(isinstance(each, op.KeyFilter) for each in operators(plan))
    assert agrees_with_duckdb(plan)


def test_kept_steps():
    workload = sql_workload(f"SELECT city, median(x) FROM t WHERE {OPEN} GROUP BY city")
    slower = sql_workload(workload.queries[0].text, schedule=every(40))
    both = workload.queries + tuple(replace(each, id="slower") for each in slower.queries)
    plan = compiled(replace(workload, queries=both))
    assert op.KeptSteps in kinds_of_store(plan)
    assert agrees_with_duckdb(plan)


THREE = {"t": table(ts="TIMESTAMP", u="TEXT", v="INT")}
THREE_ROWS = {"t": [(0, "a", 5), (5000, "b", 5), (10_000, "c", 5)]}


@pytest.mark.parametrize("planner", [compile_baseline, compiled])
@pytest.mark.parametrize(
    "text",
    [
        "SELECT count(*) FROM t WHERE ts BETWEEN TIMESTAMP '1970-01-01 00:00:00' "
        "AND TIMESTAMP '1970-01-01 00:00:10'",
        "SELECT count(DISTINCT u) FROM t",
    ],
    ids=["BETWEEN has both of its ends", "a distinct count reads its own column"],
)
def test_known_mistakes(text, planner):
    plan = planner(sql_workload(text, tables=THREE))
    assert outcomes(plan, make_tables(THREE, THREE_ROWS), 20, 20) == {("q0", 20): [(3,)]}


def test_between_has_both_of_its_ends_with_no_raw_rows():
    text = "SELECT count(*) FROM t WHERE ts BETWEEN now() - INTERVAL 10 SECOND AND now()"
    plan = compiled(sql_workload(text, tables=THREE, schedule=every(5), raw_retained=False))
    found = outcomes(plan, make_tables(THREE, THREE_ROWS), 0, 25)
    assert [rows[0][0] for rows in found.values()] == [1, 2, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("test", "inside"),
    [
        ("ts > now() - INTERVAL 10 SECOND", [3, 4, 5]),
        ("ts >= now() - INTERVAL 10 SECOND AND ts < now()", [2, 3, 4]),
    ],
)
def test_times_finer_than_a_millisecond_keep_to_their_side_of_a_second(test, inside):
    seconds = ["09.999999", "10", "10.000001", "19.999999", "20", "20.000001"]
    rows = [(f"1970-01-01 00:00:{each}", "", v) for v, each in enumerate(seconds, 1)]
    plan = compile_baseline(sql_workload(f"SELECT v FROM t WHERE {test}", tables=THREE))
    found = outcomes(plan, make_tables(THREE, {"t": rows}), 20, 20)
    assert found == {("q0", 20): [(v,) for v in inside]}


def test_a_table_with_no_rows():
    texts = "SELECT count(*), max(v) FROM t", "SELECT u, sum(v) FROM t GROUP BY u", "FROM t"
    plan = compile_baseline(sql_workload(*texts, tables=THREE))
    found = outcomes(plan, make_tables(THREE, {"t": []}), 0, 0)
    assert list(found.values()) == [[(0, None)], [], []]


FAULTY = {"t": table(ts="TIMESTAMP", kind="TEXT", raw="TEXT", x="DOUBLE", n="BIGINT")}
BAD_ROW = ("bad", "oops", "nan", 2**53 + 1)
GOOD_ROW = ("good", "7", 1.5, 2**52)


@pytest.mark.parametrize("planner", [compile_baseline, compiled])
@pytest.mark.parametrize(
    ("shown", "rest", "good", "cause"),
    [
        (
            "sum(raw::INT)",
            "",
            (7,),
            "row 2 of t, Conversion Error: Could not convert string 'oops'",
        ),
        ("count(*)", "AND raw::INT > 0", (1,), "Could not convert string 'oops'"),
        ("raw::INT, count(*)", "GROUP BY 1", (7, 1), "Could not convert string 'oops'"),
    ],
)
def test_a_bad_row_fails_only_the_evaluations_that_read_it(shown, rest, good, cause, planner):
    rows = [(20_000, *GOOD_ROW), (40_000, *BAD_ROW), (40_000, *GOOD_ROW), (60_000, *GOOD_ROW)]
    text = f"SELECT {shown} FROM t WHERE ts > now() - INTERVAL 20 SECOND"
    workload = sql_workload(f"{text} {rest}", f"{text} AND kind = 'good' {rest}", tables=FAULTY)
    found = outcomes(planner(workload), make_tables(FAULTY, {"t": rows}), 20, 60)
    assert cause in found.pop(("q0", 40))
    assert list(found.values()) == [[good]] * 5


@pytest.mark.parametrize("planner", [compile_baseline, compiled])
@pytest.mark.parametrize(
    ("shown", "good", "wide", "cause"),
    [
        ("max(x)", "1.5", "nan", "x is nan, and aggregates take only finite numbers"),
        ("max(n)", f"{2**52}", f"{2**53 + 1}", "a double cannot hold every BIGINT"),
    ],
)
def test_what_a_double_cannot_hold_is_answered_from_the_rows(shown, good, wide, cause, planner):
    rows = [(20_000, *GOOD_ROW), (40_000, *BAD_ROW), (40_000, *GOOD_ROW), (60_000, *GOOD_ROW)]
    text = f"SELECT {shown} FROM t WHERE ts > now() - INTERVAL 20 SECOND"
    workload, tables = sql_workload(text, tables=FAULTY), make_tables(FAULTY, {"t": rows})
    found = outcomes(planner(workload), tables, 20, 60)
    assert [str(cell) for ((cell,),) in found.values()] == [good, wide, good]
    as_first_released = replace(workload, queries=(replace(workload.queries[0], sql=None),))
    assert cause in outcomes(planner(as_first_released), tables, 20, 60)["q0", 40]


def test_a_sum_that_a_double_cannot_hold_is_exact():
    rows = [(0, "a", "", "inf", 2**52), (0, "b", "", 1, 2**52), (20_000, "a", "", 1, 2**52 + 1)]
    texts = "SELECT sum(n) FROM t GROUP BY kind", "SELECT count(x), count(DISTINCT n) FROM t"
    plan = compile_baseline(sql_workload(*texts, tables=FAULTY))
    found = outcomes(plan, make_tables(FAULTY, {"t": rows}), 0, 20)
    assert found["q0", 0] == [(2**52,), (2**52,)]
    assert sorted(found["q0", 20]) == [(2**52,), (2**53 + 1,)]
    assert found["q1", 20] == [(3, 2)]


def test_decimals_are_exact():
    tables = {"t": table(ts="TIMESTAMP", d="DECIMAL(30, 4)")}
    rows = [*[(0, "999999.9999")] * 9999, (0, "0.0001"), (20_000, "12345678901234567.0001")]
    plan = compile_baseline(sql_workload("SELECT sum(d) FROM t", tables=tables))
    found = outcomes(plan, make_tables(tables, {"t": rows}), 0, 20)
    assert found["q0", 0] == [(Decimal("999999.9999") * 9999 + Decimal("0.0001"),)]
    assert found["q0", 20] == [(found["q0", 0][0][0] + Decimal("12345678901234567.0001"),)]


def test_an_error_in_a_remainder_belongs_to_its_evaluation():
    text = "SELECT (count(*) * 50)::TINYINT FROM t"
    plan = compile_baseline(sql_workload(text, tables=THREE, schedule=every(5)))
    found = outcomes(plan, make_tables(THREE, THREE_ROWS), 5, 10)
    assert found["q0", 5] == [(100,)]
    assert "Conversion Error" in found["q0", 10]


def test_the_oracle_sees_only_the_past_and_leaves_text_alone():
    text = "SELECT count(*), 'now()', NOW( ), current_date FROM t"
    oracle = duckdb_answer(text, THREE, make_tables(THREE, THREE_ROWS), 5000)
    moment = datetime(1970, 1, 1, 0, 0, 5)
    assert oracle.rows == [(2, "now()", moment, moment.date())]


@pytest.mark.parametrize(
    ("rows", "ordered", "agrees"),
    [
        ([(2, 0.1 + 0.2), (1, None)], False, True),
        ([(2, 0.3), (1, None)], True, False),
        ([(1, None), (2, 0.3001)], False, False),
        ([(1.0, None), (2, 0.3)], False, False),
        ([(1, 0.0), (2, 0.3)], False, False),
        ([(1, None)], False, False),
        ([(1, None), (1, None), (2, 0.3)], False, False),
    ],
)
def test_what_counts_as_agreeing_with_the_oracle(rows, ordered, agrees):
    oracle = Table(("a", "b"), [(1, None), (2, 0.3)], ())
    assert (disagreement(Table(("a", "b"), rows, ()), oracle, ordered=ordered) is None) == agrees
    assert disagreement(EvaluationError("no"), oracle, ordered=ordered) == "only we fail: no"
