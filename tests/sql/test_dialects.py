"""Types, zones and each dialect's own functions, against a DuckDB whose columns have zones."""

import random
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pytest

from planner.checking.answers.oracle import disagreement
from planner.data.tables.loading import make_tables
from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.schema import read_columns
from planner.importers.loader import load_document
from planner.ir.time import DAY, HOUR
from planner.runtime.engine import run_baseline
from planner.runtime.samples import Samples
from planner.runtime.values import Table

NOW, CLOCK = 1_706_702_430_000, "(TIMESTAMPTZ '2024-01-31 12:00:30+00')"
COLUMNS = {
    "ts": "timestamp",
    "z": "timestamptz",
    "d": "date",
    "city": "text",
    "v": "double",
    "n": "integer",
    "big": "bigint",
}
COUNT = "SELECT count(*) FROM t WHERE"


def rows():
    draw = random.Random(1)
    for _ in range(200):
        ts = NOW - draw.choice([draw.randrange(20) * 30_000, draw.randrange(70 * 24) * HOUR])
        city, n = draw.choice(["Oslo", "Lima", "", None]), draw.choice([None, -7, 0, 1, 2])
        yield ts, ts, ts // DAY * DAY, city, draw.uniform(-5, 50), n, draw.randrange(1000)


def workload_of(text, dialect):
    query = {"sql": text, "dialect": dialect, "every": "30s", "phase": "0s"}
    table = {"columns": COLUMNS, "time_column": "ts"}
    return load_document({"sources": {"t": table}, "queries": [query]})


def plain(cell):
    """The dialects differ in their types of number, and we give every time in UTC."""
    if isinstance(cell, datetime) and cell.tzinfo:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return float(cell) if isinstance(cell, int | Decimal) else cell


@pytest.fixture(scope="module")
def answer():
    tables = make_tables(workload_of("SELECT 1", "duckdb").facts.tables, {"t": list(rows())})

    def of(text, dialect):
        (found,) = run_baseline(workload_of(text, dialect), Samples.empty(), NOW, NOW, tables)
        assert isinstance(found.result, Table), found.result
        return found.result

    return of


@pytest.fixture(scope="module")
def agree(answer):
    with duckdb.connect() as oracle:
        listed = ", ".join(map(" ".join, COLUMNS.items()))
        oracle.execute(f"SET TimeZone = 'UTC'; CREATE TABLE t ({listed})")
        times = "epoch_ms(?), " * 3
        oracle.executemany(f"INSERT INTO t VALUES ({times}?, ?, ?, ?)", list(rows()))

        def check(text, dialect="duckdb", meaning=None):
            ours = answer(text, dialect)
            theirs = oracle.sql((meaning or text).replace("now()", CLOCK)).fetchall()
            tables = (
                Table(ours.columns, [tuple(map(plain, row)) for row in each], ())
                for each in (ours.rows, theirs)
            )
            assert disagreement(*tables, ordered=False) is None

        yield check


@pytest.mark.parametrize(
    "text",
    [
        f"{COUNT} z >= '2024-01-31T12:00:00+02:00'",
        f"{COUNT} z >= '2024-01-31 12:00:00 Europe/Oslo'",
        f"{COUNT} ts >= '2024-01-31 12:00:00+02'",
        f"{COUNT} z BETWEEN '2024-01-30 12:00:00+01' AND '2024-01-31 12:55:00+01'",
        f"{COUNT} d >= '2024-01-31 10:00:00'",
        "SELECT z AT TIME ZONE 'Asia/Tokyo', timezone('Asia/Tokyo', z) FROM t GROUP BY ALL",
        "SELECT ts AT TIME ZONE 'Asia/Tokyo', count(*) FROM t GROUP BY 1",
        "SELECT ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo', count(*) FROM t GROUP BY 1",
        "WITH a AS (SELECT max(z) AS x FROM t) SELECT x AT TIME ZONE 'Asia/Tokyo' FROM a",
        "SELECT now() AT TIME ZONE 'Asia/Tokyo'",
        "SELECT time_bucket(INTERVAL 1 DAY, z, 'Asia/Tokyo'), count(*) FROM t GROUP BY 1",
        "SELECT time_bucket(INTERVAL 2 DAY, d), count(*) FROM t GROUP BY 1",
        f"{COUNT} extract(epoch FROM ts) = 1706702430",
        f"{COUNT} city = ANY(['Oslo', 'Lima']) AND n <> ALL([1, 2])",
        f"{COUNT} 1 < ANY([n, big])",
    ],
)
def test_duckdb_gives_the_same(agree, text):
    agree(text)


@pytest.mark.parametrize(
    ("where", "read"),
    [
        ("now() - ts < INTERVAL 5 MINUTE", "count(t<1>[5m])"),
        ("now() < ts + INTERVAL 5 MINUTE", "count(t<1>[5m])"),
        ("ts > (now() AT TIME ZONE 'UTC') - to_minutes(5)", "count(t<1>[5m])"),
        ("ts > date_add(now(), -INTERVAL 5 MINUTE)", "count(t<1>[5m])"),
        ("ts >= date_trunc('minute', now()) - INTERVAL '5 min'", "t<*>[6m]"),
        ("ts::date = now()::date - 1", "t<*>[2d]"),
        ("ts >= date_trunc('month', now()) - INTERVAL 1 MONTH", "t<*>[62d]"),
    ],
)
def test_a_window_is_found_however_it_is_spelled(agree, where, read):
    (query,) = workload_of(f"{COUNT} {where}", "duckdb").queries
    assert [each.text for each in query.expr.inputs] == [read]
    agree(f"{COUNT} {where}")


def test_a_filter_may_shorten_the_window(agree):
    text = """SELECT d, sum(v) FILTER (ts > now() - INTERVAL 5 MINUTE), count(*) FROM t
        WHERE ts > now() - INTERVAL 9 DAY GROUP BY d"""
    (query,) = workload_of(text, "duckdb").queries
    assert query.expr.inputs[0].text == "sum by (d) (t<v>[5m])"
    agree(text)


@pytest.mark.parametrize(
    ("shown", "meaning"),
    [
        ("round(avg(v)::numeric, 5), sum(v::numeric)", "round(avg(v), 5), sum(v)"),
        ("count(*) / sum(count(*) * 3) OVER ()", "1 / 3"),
        ("sum(CASE WHEN big > 5 THEN 1 ELSE 0 END) / 997", "0"),
        ("sum(n::bigint) / 997, sum(n) / 997", "sum(n) / 997, 0"),
        ("extract(second FROM max(ts)) / 7", "30 / 7"),
        ("(max(ts) - min(ts)) / 2", "(max(ts) - min(ts)) / 2"),
        ("(SELECT s / 997 FROM (SELECT sum(big) AS s FROM t) x), count(*)", "sum(big) / 997, 200"),
        ("date_trunc('day', max(z), 'Asia/Tokyo')", "TIMESTAMP '2024-01-30 15:00:00'"),
    ],
)
def test_postgres_keeps_its_types(agree, shown, meaning):
    agree(f"SELECT {shown} FROM t", "postgres", f"SELECT {meaning} FROM t GROUP BY ()")


def test_postgres_names_its_columns(answer):
    text = "SELECT n::text, max(v)::int, n + 1, CASE WHEN n > 0 THEN 1 END FROM t GROUP BY n"
    assert answer(text, "postgres").columns == ("n", "max", "?column?", "case")


@pytest.mark.parametrize(
    ("key", "meaning"),
    [
        ("ts > toDate('2024-01-31') - 7", "ts > '2024-01-24'"),
        ("ts > now() - 5 * 60", "ts > '2024-01-31 11:55:30'"),
        ("ts > toStartOfMinute(now()) - 300", "ts > '2024-01-31 11:55:00'"),
        ("ts > now() - toIntervalMonth(1)", "ts > '2023-12-31 12:00:30'"),
        ("ts > toDateTime('2024-01-31 12:55:00', 'Europe/Oslo')", "ts > '2024-01-31 11:55:00'"),
        ("toDate(ts) = yesterday()", "d = '2024-01-30'"),
        ("now() - ts", f"{NOW // 1000} - epoch(ts)"),
        ("toDate(ts, 'Asia/Tokyo')", "(ts + INTERVAL 9 HOUR)::date"),
        ("toStartOfDay(ts, 'Asia/Tokyo')", "(ts + to_hours(9))::date - to_hours(9)"),
        ("toStartOfMonth(ts)", "d - day(d)::int + 1"),
        ("toStartOfWeek(ts)", "date_trunc('week', d + 1)::date - 1"),
        ("toDateTime(intDiv(toUInt32(ts), 60) * 60)", "date_trunc('minute', ts)"),
        ("fromUnixTimestamp(toUnixTimestamp(ts) + 1)", "ts + INTERVAL 1 SECOND"),
        ("toDateTime(toUnixTimestamp(addMilliseconds(ts, 5)))", "ts"),
        ("toYYYYMM(ts) * 100 + toHour(ts)", "year(ts) * 10000 + month(ts) * 100 + hour(ts)"),
        ("toInt32(big / 4) + CAST(v AS Int32)", "big // 4 + trunc(v)"),
        (
            "multiIf(n > 1, 'a', empty(city), toString(n), 'c')",
            "if(n > 1, 'a', if(city = '', n::text, 'c'))",
        ),
    ],
)
def test_clickhouse_keeps_its_functions(agree, key, meaning):
    query = "SELECT {} AS k, count(*) FROM t GROUP BY k".format
    agree(query(key), "clickhouse", query(meaning))


def test_clickhouse_keeps_its_aggregates(agree):
    agree(
        "SELECT city, uniq(d, big), avg(n > 1) FROM t GROUP BY city WITH ROLLUP",
        "clickhouse",
        "SELECT city, count(DISTINCT (d, big)), avg((n > 1)::int) FROM t GROUP BY ROLLUP (city)",
    )


def test_columns_that_differ_only_in_case_are_refused():
    with pytest.raises(InputError, match="two columns are named `u`"):
        read_columns('("U" text, u int)', Dialect.POSTGRES)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("NOT (v > 1 OR v < -3)", "NOT (-3 > v OR (v > 1))"),
        ("NOT (v > 1)", "NOT 1 < v"),
        ("NOT NOT (v > 1 OR n > 1)", "NOT NOT (n > 1 OR v > 1)"),
        ("v > 5 OR v > 1 AND v < 3", "(3 > v AND v > 1) OR v > 5"),
        ("v NOT IN (1.5, 2.5) OR v > 2", "v > 2 OR NOT (v IN (2.5, 1.5))"),
    ],
)
def test_a_condition_is_one_selection_in_any_order(agree, one, other):
    first, second = (workload_of(f"{COUNT} {e}", "duckdb").queries[0].expr for e in (one, other))
    assert first.inputs == second.inputs
    agree(f"{COUNT} {one}")


@pytest.mark.parametrize("query", [f"{COUNT} big > 9 OR {{}}", "SELECT n, {} AS k FROM t"])
def test_xor_keeps_its_brackets(agree, query):
    written, meant = "n > 0 AND xor(v > 1, n > 2)", "n > 0 AND ((v > 1) <> (n > 2))"
    agree(query.format(written), "clickhouse", query.format(meant))
