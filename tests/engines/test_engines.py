import math
import subprocess
import sys
import tempfile
import time
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pytest

from planner.checking.engines import EngineError, missing, open_engine
from planner.checking.engines.comparing import difference
from planner.frontend.sql.dialects import Dialect
from tests.conftest import ROOT, unavailable

CLICKHOUSE, DUCKDB, POSTGRES = Dialect.CLICKHOUSE, Dialect.DUCKDB, Dialect.POSTGRES
NOW = datetime(2024, 3, 12, 12, 0, 5, 250_000)
STANDARD = (
    "CREATE TABLE t (i bigint, f float8, d decimal(9, 2), s text, ts timestamptz, day date, "
    "ok boolean, xs integer[])"
)
TABLES = {
    CLICKHOUSE: "CREATE TABLE t (i Int64, f Float64, d Decimal(9, 2), s Nullable(String), "
    "ts DateTime64(3, 'Asia/Tokyo'), day Date, ok Bool, xs Array(Int32)) "
    "ENGINE = MergeTree ORDER BY i",
    DUCKDB: STANDARD,
    POSTGRES: STANDARD,
}
ROWS = [
    (-(2**62) - 1, 0.1, Decimal("1.10"), None, NOW, date(2024, 2, 29), True, []),
    (1, -math.inf, Decimal("-0.05"), "", NOW, date(1970, 1, 1), False, [1, 2]),
    (2, 2.0, Decimal(0), 'Malmö\'s \\N\t"😀";\n', NOW, date(2030, 1, 1), False, [3]),
]


@pytest.mark.parametrize("dialect", Dialect)
def test_rows_come_back_as_they_were_loaded(real_engine, dialect):
    engine = real_engine(dialect)
    engine.create(TABLES[dialect])
    engine.load("t", ROWS)
    result = engine.ask("SELECT * FROM t ORDER BY i", NOW)
    assert result.columns == ("i", "f", "d", "s", "ts", "day", "ok", "xs")
    assert result.rows == ROWS
    assert [type(cell) for cell in result.rows[2]] == [type(cell) for cell in ROWS[2]]
    assert engine.ask("SELECT i FROM t WHERE i = 9", NOW).rows == []


@pytest.mark.parametrize(
    ("dialect", "clock", "value"),
    [
        (CLICKHOUSE, "now()", NOW.replace(microsecond=0)),
        (CLICKHOUSE, "toHour(NOW('Asia/Tokyo'))", 21),
        (CLICKHOUSE, "now64()", NOW),
        (CLICKHOUSE, "toTypeName(now64(6, 'UTC'))", "DateTime64(6, 'UTC')"),
        (CLICKHOUSE, "today() - yesterday()", 1),
        (CLICKHOUSE, "'now()'", "now()"),
        (POSTGRES, "now ( )", NOW),
        (POSTGRES, "CURRENT_TIMESTAMP(0)", NOW.replace(microsecond=0)),
        (POSTGRES, "current_date - 1", date(2024, 3, 11)),
        (POSTGRES, "age(localtimestamp - interval '2 days')", timedelta(1, 43194, 750_000)),
        (DUCKDB, "now()", NOW),
        (DUCKDB, "today()", NOW.date()),
        (DUCKDB, "typeof(localtimestamp)", "TIMESTAMP"),
    ],
)
def test_the_clock_stands_still(real_engine, dialect, clock, value):
    zoned = (NOW + timedelta(hours=2)).replace(tzinfo=timezone(timedelta(hours=2)))
    assert real_engine(dialect).ask(f"SELECT {clock}", zoned).rows == [(value,)]


def test_postgres_names_a_clock_as_it_would_have(real_engine):
    result = real_engine(POSTGRES).ask("SELECT now(), current_date, 7 % 4", NOW)
    assert result.columns == ("now", "current_date", "?column?")


def test_clickhouse_cells_are_typed_at_any_depth(real_engine):
    sql = "SELECT map(1, [toDate(1)]), CAST((1, 2), 'Tuple(a Float64, b Nullable(Decimal(4, 1)))')"
    ((mapping, pair),) = real_engine(CLICKHOUSE).ask(sql, NOW).rows
    assert mapping == {1: [date(1970, 1, 2)]}
    assert list(map(type, pair)) == [float, Decimal]


@pytest.mark.parametrize("dialect", Dialect)
def test_an_error_is_the_engines_own_and_spoils_nothing(real_engine, dialect):
    engine = real_engine(dialect)
    with pytest.raises(EngineError, match="no_such_column"):
        engine.ask("SELECT no_such_column", NOW)
    assert engine.ask("SELECT 1", NOW).rows == [(1,)]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        (CLICKHOUSE, "SELECT * FROM file('{}', 'LineAsString')"),
        (CLICKHOUSE, "SELECT `file` ('{}')"),
        (CLICKHOUSE, "SELECT * FROM '{}'"),
        (CLICKHOUSE, "SELECT 1 INTO OUTFILE '{}' TRUNCATE"),
        (POSTGRES, "SELECT pg_read_file('{}')"),
        (DUCKDB, "FROM read_csv('{}')"),
    ],
)
def test_files_are_out_of_reach(real_engine, tmp_path, dialect, sql):
    (path := tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(EngineError, match=r"(?i)reach|permission|privileges|unknown table"):
        real_engine(dialect).ask(sql.format(path), NOW)
    assert path.read_text() == "a\n1\n"


def test_two_clickhouse_engines_share_no_table(real_engine):
    real_engine(CLICKHOUSE).create(TABLES[CLICKHOUSE])
    with open_engine(CLICKHOUSE) as other, pytest.raises(EngineError, match="UNKNOWN_TABLE"):
        other.ask("SELECT * FROM t", NOW)


def test_a_killed_process_leaves_no_postgres_behind():
    if lacking := missing(POSTGRES):
        unavailable(f"{lacking} is not installed")
    program = (
        "from planner.checking.engines.postgres_server import *\n"
        "with running_server(programs()) as folder: print(folder, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, **pipes) as process:
        folder = Path(process.stdout.readline().strip())
        assert folder.parent == Path(tempfile.gettempdir())
        assert (folder / ".s.PGSQL.5432").is_socket()
        process.kill()
    deadline = time.monotonic() + 60
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("expected", "found", "same"),
    [
        ([(0.1 + 0.2, math.nan)], [(Decimal("0.3"), math.nan)], True),
        ([(2**60,)], [(2**60 + 1,)], False),
        ([(0,)], [(None,)], False),
        ([(math.nan,)], [(None,)], False),
        ([("1",)], [(1,)], False),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], False),
        ([([1, 2],)], [([2, 1],)], False),
        ([(1, 2)], [(1,)], False),
    ],
)
def test_what_counts_as_the_same_answer(expected, found, same):
    assert (difference(expected, found, ordered=False) is None) == same
