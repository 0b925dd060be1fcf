"""`planner run --check` holds the baseline to the real engine."""

import json
from pathlib import Path

import pytest

from planner.checking import engines
from planner.checking.engines import oracle
from planner.frontend.sql.dialects import Dialect
from planner.runtime.values import Table
from tests.cli.calling import call

NAMES = {"clickhouse": "ClickHouse", "postgres": "PostgreSQL", "duckdb": "DuckDB"}
SCHEMAS = {
    "clickhouse": "CREATE TABLE db.Visits (ts DateTime('Asia/Tokyo'), City Nullable(String), "
    "kind Enum8('z' = 1, 'a' = 2), n UInt8) ENGINE = Memory;",
    "postgres": "CREATE TYPE k AS ENUM ('z', 'a'); "
    "CREATE TABLE db.visits (ts timestamptz, city text, kind k, n smallint);",
}
SCHEMAS["duckdb"] = SCHEMAS["postgres"]
ROWS = """ts,city,kind,n
2024-01-01T00:00:00Z,Oslo,z,1
2024-01-01T00:01:00Z,Lima,a,2
2024-01-01T00:02:00Z,,a,4
2024-01-01T00:03:00Z,Kyiv,z,8
"""
BY_KIND = "SELECT kind, sum(n) AS total FROM db.Visits GROUP BY kind ORDER BY kind"


@pytest.fixture
def checked(tmp_path, monkeypatch, real_engine):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(ROWS)

    def checked(dialect, sql, *, schema=None, data=("--data", "t.csv"), **workload):
        real_engine(Dialect(dialect))
        Path("s.sql").write_text(SCHEMAS[dialect] if schema is None else schema)
        defaults = {"dialect": dialect, "every": "1m"}
        document = {"defaults": defaults, "include": "s.sql", "queries": [{"sql": sql}], **workload}
        Path("w.json").write_text(json.dumps(document))
        return call("run", "w.json", "--check", *data)

    return checked


@pytest.fixture
def spoil(monkeypatch):
    """Changes the answers that the engine's are compared with, as a mistranslation would."""

    def spoil(change):
        def run_baseline(*arguments, real=oracle.run_baseline):
            (answer,) = real(*arguments)
            wrong = Table(answer.result.columns, change(answer.result.rows), ())
            return [type(answer)(answer.query, answer.time, wrong)]

        monkeypatch.setattr(oracle, "run_baseline", run_baseline)

    return spoil


@pytest.mark.parametrize("dialect", NAMES)
def test_the_engine_is_named_and_sees_only_the_rows_that_have_arrived(checked, dialect):
    view = "CREATE VIEW v AS SELECT * FROM db.Visits WHERE ts > now() - INTERVAL '2' MINUTE;"
    result = checked(
        dialect,
        "SELECT count(City), sum(v.n) FROM v",
        schema=SCHEMAS[dialect] + view,
        sources={"visits": {"time_column": "ts"}},
    )
    first, _, _, row = result.stdout.splitlines()
    assert f"It is held to {NAMES[dialect]} " in first
    assert (result.returncode, row.split()[-1]) == (0, "ok")


@pytest.mark.parametrize("dialect", ["clickhouse", "duckdb"])
@pytest.mark.parametrize(
    ("change", "account"),
    [
        (lambda rows: [(kind, total + 1) for kind, total in rows], "a row is ('a', 7), and should"),
        (lambda rows: rows[::-1], "its rows are in another order"),
        (lambda rows: rows[:1], "it has 1 rows, and should have 2"),
    ],
    ids=["value", "order", "rows"],
)
def test_a_mistranslation_is_a_breach(checked, spoil, dialect, change, account):
    spoil(change)
    result = checked(dialect, BY_KIND)
    assert (result.returncode, "BREACH" in result.stdout) == (1, True)
    assert account in result.stdout


TIED = "SELECT n, count(*) AS c FROM db.Visits GROUP BY n ORDER BY c LIMIT 3"


@pytest.mark.parametrize(
    ("sql", "rows", "status"),
    [
        (TIED, [(1, 1), (2, 1), (4, 1)], 0),
        (TIED, [(8, 1), (2, 1), (4, 1)], 0),
        (TIED, [(9, 1), (2, 1), (4, 1)], 1),
        ("SELECT n FROM db.Visits ORDER BY n LIMIT 1", [(2,)], 1),
        ("SELECT first(n) FROM db.Visits", [(4,)], 0),
        ("SELECT approx_count_distinct(n) FROM db.Visits", [(5,)], 0),
    ],
)
def test_an_answer_that_sql_leaves_open_is_no_breach(checked, spoil, sql, rows, status):
    spoil(lambda _: rows)
    assert checked("duckdb", sql).returncode == status


@pytest.mark.parametrize("dialect", NAMES)
@pytest.mark.parametrize("declared", [True, False])
def test_tables_that_no_statement_creates(checked, dialect, declared):
    columns = {"ts": "timestamp", "city": "text", "n": "integer"}
    sources = {"t": {"type": "table", "columns": columns}} if declared else {}
    sql = "SELECT City, max(n) FROM t WHERE ts <= now() GROUP BY City"
    result = checked(dialect, sql, schema="", sources=sources)
    assert (result.returncode, NAMES[dialect] in result.stdout.splitlines()[0]) == (0, True)
    assert len(result.stdout.splitlines()) == 4


def test_without_the_engine_it_says_so(checked, monkeypatch):
    monkeypatch.setattr(engines, "missing", lambda _: "chdb")
    result = checked("duckdb", BY_KIND)
    assert (result.returncode, "held to" in result.stdout) == (0, False)
    assert result.stdout.startswith("Oracle: the baseline")
    assert "the real engine was not asked, since chdb is not installed" in result.stdout


def test_the_text_in_a_stored_plan_reaches_no_engine(checked):
    checked("duckdb", BY_KIND)
    call("compile", "w.json", "--out", "plan.json")
    result = call("run", "plan.json", "--check", "--data", "t.csv")
    assert "was not asked, since a stored plan's text is not trusted" in result.stdout


def test_a_postgres_panel_compares_a_date_with_the_day_of_its_range(checked):
    sql = "SELECT count(*) AS n FROM t WHERE $__timeFilter(ts::date)"
    target = {"rawSql": sql, "datasource": {"type": "postgres", "uid": "db"}}
    dashboard = {"time": {"from": "now-1m", "to": "now"}, "panels": [{"targets": [target]}]}
    Path("d.json").write_text(json.dumps(dashboard))
    checked("postgres", "SELECT 1", schema="CREATE TABLE t (ts timestamp);")
    arguments = ("run", "d.json", "s.sql", "--dialect", "postgres", "--data", "t.csv")
    assert '"result": [{"n": 4}]' in call(*arguments).stdout
    lines = call(*arguments, "--check").stdout.splitlines()
    assert ("PostgreSQL" in lines[0], lines[-1].split()[-1]) == (True, "ok")


@pytest.mark.parametrize("sources", [{}, {"t": {"time_column": "ts"}}])
def test_the_engine_is_asked_at_a_shifted_panels_own_time(checked, sources):
    checked("postgres", "SELECT 1")
    sql = "SELECT sum(n) AS n FROM t WHERE ts > $__timeFrom()"
    target = {"rawSql": sql, "datasource": {"type": "postgres", "uid": "db"}}
    panel = {"targets": [target], "timeShift": "1m"}
    dashboard = {"time": {"from": "now-1m", "to": "now"}, "panels": [panel]}
    Path("d.json").write_text(json.dumps(dashboard))
    Path("s.sql").write_text("CREATE TABLE t (ts timestamp, n int);")
    workload = {"defaults": {"dialect": "postgres"}, "include": ["s.sql", "d.json"]}
    Path("w.json").write_text(json.dumps(workload | {"sources": sources}))
    lines = call("run", "w.json", "--check", "--data", "t.csv").stdout.splitlines()
    assert ("PostgreSQL" in lines[0], lines[-1].split()[-1]) == (True, "ok")


@pytest.mark.parametrize(
    ("dialect", "whole", "engine", "x", "mean"),
    [
        ("clickhouse", "UInt64", " ENGINE = Memory", "6.5", "3.75"),
        ("postgres", "bigint", "", "inf", "+Inf"),
    ],
)
def test_values_that_a_double_cannot_hold(checked, dialect, whole, engine, x, mean):
    """In ClickHouse's dialect a stored infinity is past a stated limit."""
    schema = f"CREATE TABLE t (id {whole}, d Decimal(30, 10), x DOUBLE PRECISION){engine};"
    rows = f"{2**62 + 1},12345678.0000000001,{x}\n{2**62 + 2},0.0000000002,1\n"
    Path("t.csv").write_text(f"id,d,x\n{rows}")
    result = checked(dialect, "SELECT max(id), sum(id), sum(d), avg(x) FROM t", schema=schema)
    lines = result.stdout.splitlines()
    assert (NAMES[dialect] in lines[0], lines[-1].split()[-1]) == (True, "ok")
    call("compile", "w.json", "--out", "plan.json")
    answer = call("run", "plan.json", "--data", "t.csv").stdout
    assert all(cell in answer for cell in (str(2**63 + 3), "12345678.0000000003", mean))


@pytest.mark.parametrize(
    ("value", "factor", "status"),
    [("sum(n::real)", 1 + 2e-7, 0), ("sum(n::real)", 1.001, 1), ("sum(n::float8)", 1 + 2e-7, 1)],
)
def test_only_a_sum_of_reals_may_lose_its_seventh_digit(checked, spoil, value, factor, status):
    spoil(lambda rows: [(total * factor,) for (total,) in rows])
    assert checked("postgres", f"SELECT {value} FROM db.visits").returncode == status


def test_a_uuid_an_address_and_a_cast_to_an_enum_are_compared(checked):
    values = "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'::uuid, '10.0.0.1'::inet, kind > 'z'::k"
    result = checked("postgres", f"SELECT {values} FROM db.visits")
    assert (result.returncode, "It is held to PostgreSQL" in result.stdout) == (0, True)
