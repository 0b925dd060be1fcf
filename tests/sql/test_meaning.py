"""A lowered query gives what DuckDB gives for its text, whichever plan runs it."""

import random

import pytest

from planner import select_plan
from planner.checking.answers.oracle import disagreement, duckdb_answer
from planner.compile.split import compile_plan
from planner.data.tables.loading import make_tables
from planner.errors import InputError
from planner.frontend.sql.table_functions import TABLE_FUNCTIONS
from planner.importers.loader import load_document
from planner.ir.expr import walk
from planner.runtime.engine import run, run_baseline
from planner.runtime.samples import Samples

NOW = 600_000
COLUMNS = {
    "ts": "timestamp",
    "city": "text",
    "u": {"type": "text", "nullable": False, "distinct": 1000},
    "v": "double",
    "n": "integer",
    "big": "bigint",
    "order": "text",
    "price": "decimal(9, 2)",
}
W = "ts > now() - INTERVAL '2 minutes'"


def rows():
    """Many lie on the edges of windows. Lima has no value of `v` at all."""
    draw = random.Random(1)
    for _ in range(600):
        city = draw.choice(["Oslo", "Lima", "a|b", "", "'", "Åre", None])
        v = None if city == "Lima" or draw.random() < 0.1 else draw.uniform(-5, 50)
        ts = draw.choice([None, *[draw.randrange(0, 22) * 30_000 + e for e in (-1, 0, 0, 1, 777)]])
        u, n = f"u{int(draw.paretovariate(1))}", draw.choice([None, -7, 0, 1, 2, 3])
        yield (
            ts,
            city,
            u,
            v,
            n,
            draw.randrange(1000),
            draw.choice(["x", "y"]),
            draw.randrange(9999) / 100,
        )


PLANNED = [
    "SELECT count(*), count(v), count(city), count(DISTINCT city), sum(n), min(v) FROM t",
    f"SELECT city, sum(v) FROM t WHERE {W} GROUP BY city",
    f"SELECT city, var_samp(v), stddev_pop(v) FROM t WHERE {W} AND n = 1 GROUP BY 1",
    f"SELECT city, count(*) FILTER (n > 2), avg(v) FILTER (n = 0) FROM t WHERE {W} GROUP BY ALL",
    f"SELECT count(*), sum(v), median(v), entropy(city) FROM t WHERE {W} AND city = 'nowhere'",
    f"SELECT city, count(*) FROM t WHERE {W} AND city = 'nowhere' GROUP BY city",
    f"SELECT city, entropy(v), count(DISTINCT v), count_if(v > 0) FROM t WHERE {W} GROUP BY city",
    f"SELECT quantile_cont(v, [0.1, 0.9]), quantile_disc(n, 0.5), median(n) FROM t WHERE {W}",
    f"SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY v DESC) / 8 FROM t WHERE {W}",
    f"SELECT n, max(ts), min(big) FROM t WHERE {W} GROUP BY n",
    f"SELECT sum(n) // count(n), sum(big) / 7, avg(n) * 2 FROM t WHERE {W}",
    "SELECT count(*) FROM t WHERE ts BETWEEN now() - INTERVAL 2 MINUTE AND now()",
    "SELECT count(*) FROM t WHERE ts >= now() - INTERVAL 2 MINUTE AND ts < now()",
    "SELECT count(*) FROM t WHERE now() - INTERVAL 2 MINUTE < ts AND now() > ts",
    "SELECT count(*) FROM t WHERE ts = now() - INTERVAL 1 MINUTE",
    "SELECT count(*) FROM t WHERE ts < now() - INTERVAL 1 MINUTE",
    "SELECT count(*) FROM t WHERE ts > now() AND ts < now() - INTERVAL 1 MINUTE",
    "SELECT count(*) FROM t WHERE ts >= '1970-01-01 00:03:00'",
    "SELECT count(*) FROM t WHERE ts > '1970-01-01 00:01:00' AND ts <= '1970-01-01 00:03:00'",
    f"SELECT count(*) FROM t WHERE {W} AND ts < TIMESTAMP '1970-01-01 00:09:00'",
    *(
        f"SELECT count(*), sum(v) FROM t WHERE {W} AND ({test})"
        for test in (
            "city <> 'Oslo'",
            "city = ''",
            "city = ''''",
            "city IN ('a|b', 'Åre', '')",
            "city NOT IN ('a|b', 'Oslo')",
            "city NOT IN ('Oslo', NULL)",
            "NOT (city = 'Oslo' OR city = 'Lima')",
            "NOT city <> 'Oslo'",
            "city = 'Oslo' OR n = 1",
            "city <> 'Oslo' OR city <> 'Lima'",
            "city IS NULL",
            "v IS NOT NULL AND u IS NOT NULL",
            "n = -7",
            "n = '1'",
            "n IN (1, 2.0)",
            "n NOT BETWEEN 0 AND 2",
            "n BETWEEN 0 AND 2 OR 3 < v",
            "NOT (n > 1 AND v > 1)",
            "(n + 1) * 2 = 4",
            "n - (1 - 2) = 2",
            "\"order\" = 'x'",
        )
    ),
    f"SELECT date_trunc('minute', ts) AS m, count(*) FROM t WHERE {W} GROUP BY m",
    "SELECT time_bucket(INTERVAL 11 SECOND, ts) AS m, max(v) FROM t GROUP BY m",
    f"SELECT floor(extract(epoch FROM ts) / 90) * 90, count(*) FROM t WHERE {W} GROUP BY 1",
    f"SELECT upper(city) AS city, count(*) FROM t WHERE {W} AND city = 'Oslo' GROUP BY city",
    f"SELECT n + 1 AS m, sum(v) AS s, s * 2 FROM t WHERE {W} AND m > 1 GROUP BY m HAVING s > 0",
    f"SELECT n + 1 AS a, a * a AS b, b - a AS c, sum(v) FROM t WHERE {W} AND c > a GROUP BY ALL",
    f"SELECT city AS v0, sum(v) AS k0 FROM t WHERE {W} GROUP BY city HAVING k0 > 0",
    f"SELECT DISTINCT city, n FROM t WHERE {W}",
    f"SELECT DISTINCT count(*) > 9 FROM t WHERE {W} GROUP BY city",
    f"SELECT 1 FROM t WHERE {W} HAVING count(*) > 1000",
    f"SELECT city, sum(v) AS s FROM t WHERE {W} GROUP BY city ORDER BY s DESC LIMIT 2",
    f"SELECT city, sum(v) AS s FROM t WHERE {W} GROUP BY city ORDER BY s LIMIT 100",
    f"SELECT city, sum(v) s FROM t WHERE {W} GROUP BY city ORDER BY s DESC NULLS FIRST LIMIT 2",
    f"SELECT city, sum(v) AS s FROM t WHERE {W} GROUP BY city ORDER BY s DESC LIMIT 2 OFFSET 1",
    f"SELECT city, count(v) AS c FROM t WHERE {W} GROUP BY city ORDER BY c LIMIT 1",
    f"SELECT u, count(*) FROM t WHERE {W} GROUP BY u ORDER BY 2, 1 DESC LIMIT 3",
    f"SELECT city, sum(v) / sum(sum(v)) OVER () FROM t WHERE {W} GROUP BY city",
    f"SELECT city, count(*) OVER () FROM t WHERE {W} GROUP BY city",
    f"SELECT city FROM t WHERE {W} GROUP BY city HAVING avg(v) > (SELECT avg(v) FROM t)",
    f"WITH t AS (SELECT v AS n, n AS v FROM t WHERE {W}) SELECT v, sum(n) FROM t GROUP BY v",
    f"WITH a(x, y) AS (SELECT city, v FROM t WHERE {W}) SELECT x, max(y) FROM a GROUP BY x",
    f"SELECT sum(w * 2) FROM (SELECT v - n AS w, * FROM t) AS s WHERE s.{W}",
    "SELECT b, count(*) FROM t AS r(a, b) WHERE a > now() - INTERVAL 1 MINUTE GROUP BY b",
    f"SELECT count(*) FROM t WHERE {W} UNION ALL SELECT count(*) FROM t",
    f"SELECT max(c) FROM (SELECT count(*) AS c FROM t WHERE {W} GROUP BY u)",
    f"SELECT sqrt(sum(c * c)), count(*) FROM (SELECT count(*) c FROM t WHERE {W} GROUP BY city)",
    "SELECT sqrt(sum(c * c)), sum(c) FROM (SELECT count(*) c FROM t WHERE n = 9 GROUP BY u)",
    f"""SELECT count(*) FROM (
        SELECT left(u, 1) AS u, count(*) FROM t WHERE {W} GROUP BY u)""",
    """SELECT sqrt(sum(c * c)) AS n FROM (
        SELECT upper(city) AS x, count(*) AS c FROM t WHERE x <> 'OSLO' AND n > 0 GROUP BY x)""",
    f"SELECT count(city), count(*) FROM (SELECT DISTINCT city FROM t WHERE {W})",
    f"""SELECT n, -sum(p * ln(p)) FROM (
        SELECT n, count(*) / sum(count(*)) OVER (PARTITION BY n) AS p
        FROM t WHERE {W} GROUP BY n, city) GROUP BY n""",
    f"""SELECT n, -sum(p * ln(p)) FROM (
        SELECT n, count(*) / sum(count(*)) OVER () AS p
        FROM t WHERE {W} GROUP BY n, city) GROUP BY n""",
]
TABLE_CALLS = {
    "range": "range(3)",
    "generate_series": "generate_series(1, 3)",
    "unnest": "unnest([1, 2])",
    "repeat": "repeat('a', 3)",
    "json_each": "json_each('[1, [2]]')",
    "json_tree": "json_tree('[1, [2]]')",
}
LEFT_TO_DUCKDB = [
    f"SELECT quantile_cont(price, 0.37) * 2 FROM t WHERE {W}",
    f"SELECT city, corr(v, n), max(u) FROM t WHERE {W} GROUP BY city",
    f"SELECT city, n, sum(v) FROM t WHERE {W} GROUP BY ROLLUP (city, n)",
    f"SELECT sum(DISTINCT n) FROM t WHERE {W}",
    f"SELECT city, product(1.5::DOUBLE) FROM t WHERE {W} GROUP BY city",
    f"SELECT count(*) FROM (SELECT geomean(big + 1) FROM t WHERE {W})",
    f"SELECT count(*) FROM (SELECT * FROM t WHERE {W} ORDER BY big LIMIT 5)",
    f"SELECT count(*) FROM t a LEFT JOIN t b ON a.big = b.n WHERE a.{W} AND b.city IS NULL",
    f"SELECT count(*) FROM t a FULL JOIN t b ON a.big = b.n WHERE b.{W} AND a.n = 1",
    f"SELECT count(*) FROM t a WHERE {W} AND v > (SELECT avg(v) FROM t WHERE city = a.city)",
    "SELECT count(*) FROM t WHERE ts >= date_trunc('minute', now()) - INTERVAL 1 MINUTE",
    f"SELECT avg(epoch(now() - ts)) FROM t WHERE {W}",
    *(f"SELECT count(*) FROM {call}" for call in TABLE_CALLS.values()),
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3) FROM r",
]
IN_OTHER_DIALECTS = [
    (
        "clickhouse",
        f"SELECT DISTINCT quantileExact(0.5)(big) FROM t WHERE {W}",
        f"SELECT list_sort(list(big))[count(*) // 2 + 1] FROM t WHERE {W}",
    ),
    (
        "postgres",
        f"SELECT percentile_cont(0.37) WITHIN GROUP (ORDER BY price), sum(price) FROM t WHERE {W}",
        f"SELECT quantile_cont(price::DOUBLE, 0.37), sum(price) FROM t WHERE {W}",
    ),
    (
        "postgres",
        f"SELECT sum(n) / count(*), sum(big) / count(*), max(v) / 2, -7 / 2 FROM t WHERE {W}",
        f"SELECT sum(n) // count(*), sum(big) / count(*), max(v) / 2, -3 FROM t WHERE {W}",
    ),
    (
        "postgres",
        f"SELECT city, sum(v) FROM t WHERE {W} GROUP BY 1 ORDER BY 2 DESC LIMIT 2",
        f"SELECT city, sum(v) FROM t WHERE {W} GROUP BY 1 ORDER BY 2 DESC NULLS FIRST LIMIT 2",
    ),
    (
        "postgres",
        "SELECT date_bin('7 minutes', ts, '1970-01-01 00:01:00'), variance(v) FROM t GROUP BY 1",
        """SELECT time_bucket(INTERVAL 7 MINUTE, ts, TIMESTAMP '1970-01-01 00:01:00'), var_samp(v)
        FROM t GROUP BY 1""",
    ),
    (
        "clickhouse",
        """SELECT toStartOfInterval(ts, INTERVAL 11 second) AS m, countIf(n > 5), uniq(u),
        sumIf(v, n = 1), stddevSamp(v) FROM t PREWHERE ts > now() - 120 GROUP BY m""",
        f"""SELECT time_bucket(INTERVAL 11 SECOND, ts, TIMESTAMP '1970-01-01') AS m, 0,
        count(DISTINCT u), sum(v) FILTER (n = 1), stddev_samp(v) FROM t WHERE {W} GROUP BY m""",
    ),
    *(
        (
            "clickhouse",
            f"SELECT quantileExact(0.5)(big){more} FROM t WHERE ts > subtractMinutes(now(), 2)",
            f"SELECT list_sort(list(big))[count(*) // 2 + 1]{more} FROM t WHERE {W}",
        )
        for more in ("", ", corr(v, n)")
    ),
    (
        "clickhouse",
        f"SELECT upper(city) AS city, count() FROM t WHERE {W} AND city = 'OSLO' GROUP BY city",
        f"SELECT 'OSLO', count(*) FROM t WHERE {W} AND city = 'Oslo'",
    ),
    (
        "clickhouse",
        f"SELECT n, v FROM t WHERE {W} ORDER BY v DESC LIMIT 2 BY n",
        f"""SELECT n, unnest(max(v, 2)) FROM t WHERE {W} GROUP BY n""",
    ),
]


def workload_of(text, dialect):
    source = {"type": "table", "time_column": "ts", "columns": COLUMNS}
    query = {"sql": text, "dialect": dialect, "every": "1m", "phase": "0s"}
    return load_document({"sources": {"t": source}, "queries": [query]})


@pytest.fixture(scope="module")
def tables():
    return make_tables(workload_of("SELECT 1", "duckdb").facts.tables, {"t": list(rows())})


def agrees(tables, text, dialect="duckdb", meaning=None):
    """Whether any aggregate was planned."""
    workload = workload_of(text, dialect)
    expected = duckdb_answer(meaning or text, workload.facts.tables, tables, NOW)
    assert expected.rows or "nowhere" in text or "1000" in text
    planned = compile_plan(select_plan(workload))
    for (answer,) in (
        run_baseline(workload, Samples.empty(), NOW, NOW, tables),
        run(planned, Samples.empty(), NOW, NOW, tables),
    ):
        assert disagreement(answer.result, expected, ordered=False) is None
    return any(each.type == "vector" for each in walk(workload.queries[0].expr))


@pytest.mark.parametrize("text", PLANNED)
def test_aggregates_are_planned_and_keep_their_meaning(tables, text):
    assert agrees(tables, text)


@pytest.mark.parametrize("text", LEFT_TO_DUCKDB)
def test_what_has_no_cheaper_way_keeps_its_meaning(tables, text):
    assert not agrees(tables, text)


def test_every_table_function_that_is_allowed_is_tried():
    assert TABLE_CALLS.keys() == TABLE_FUNCTIONS


@pytest.mark.parametrize("name", ["repeat", "json_each"])
def test_a_table_function_that_postgres_means_otherwise_is_refused(name):
    with pytest.raises(InputError, match=f"`{name}`.* not a listed table function"):
        workload_of(f"SELECT * FROM {TABLE_CALLS[name]}", "postgres")


@pytest.mark.parametrize(("dialect", "text", "meaning"), IN_OTHER_DIALECTS)
def test_a_dialect_keeps_its_own_meaning(tables, dialect, text, meaning):
    agrees(tables, text, dialect, meaning)
