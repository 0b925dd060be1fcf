"""Dates, NULL, compression and nested values in a table's file, and which table a file is."""

import gzip
from datetime import date, datetime
from pathlib import Path

import duckdb
import pytest

from planner.data.tables.loading import read_tables
from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.schema import read_columns
from planner.ir.facts import Column, Table
from tests.cli.calling import call

NOON = datetime(2024, 1, 15, 12)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(column, *cells, name="t.csv"):
    """Of a column `x` with those cells, beside a column of numbers."""
    Path(name).write_text("n,x\n" + "".join(f"1,{cell}\n" for cell in cells), "utf-8")
    return loaded(column, name)


def loaded(column, name):
    column = Column(column) if isinstance(column, str) else column
    declared = {"t": Table({"x": column})} if column else {}
    return [x for (x,) in read_tables(declared, {"t": [Path(name)]}).rows("SELECT x FROM t")[1]]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-15T12:00",
        "2024/1/15 12:00:00",
        "2024-01-15 14:00+02",
        "2024-01-15 06:30:00 -0530",
        "2024-01-15 12:00:00 UTC",
        "2024-01-15 13:00:00 Europe/Oslo",
        "15.01.2024 12:00:00",
        "1/15/2024 12:00",
        "1705320000",
        "1705320000.000",
        "1705320000000",
        "1705320000000000",
        "1705320000000000999",
    ],
)
def test_a_time_that_has_one_reading(cell):
    assert values("TIMESTAMP", cell, "") == [NOON, None]


def test_one_date_settles_the_order_of_its_whole_column():
    assert values("DATE", "01/02/2024", "13/02/2024") == [date(2024, 2, 1), date(2024, 2, 13)]
    assert values("DATE", "01/02/2024", "02/13/2024") == [date(2024, 1, 2), date(2024, 2, 13)]
    assert values("DATE", "02/02/2024") == [date(2024, 2, 2)]


@pytest.mark.parametrize("kind", ["TIMESTAMP", "DATE"])
@pytest.mark.parametrize(
    "cells",
    [
        ["15/01/24 12:00:00"],
        ["24-01-15"],
        ["2024-01-15", "15.1.24"],
        ["01/02/2024", "03/02/2024"],
        ["13/02/2024", "02/13/2024"],
        ["2024011512"],
    ],
)
def test_an_ambiguous_date_is_refused_by_name(kind, cells):
    with pytest.raises(InputError, match=r'row \d has .* column "x", which is an ambiguous date'):
        values(kind, *cells)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["45306.5"], "unknown unit"),
        (["20240115"], "unknown unit"),
        (["1705320000", "1705320000000"], "row 2 .* unknown unit"),
        (["2024-01-15 12:00:00 IST"], "not of the type TIMESTAMP"),
        (["2024-02-30"], "not of the type TIMESTAMP"),
        (["2024-01-15", "1705320000"], "row 2 .* not of the type TIMESTAMP"),
    ],
)
def test_what_is_no_time_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        values("TIMESTAMP", *cells)


def test_an_undeclared_column_of_ambiguous_dates_is_text_unless_a_query_takes_it_for_time():
    assert values(None, "15-01-24", "16-01-24") == ["15-01-24", "16-01-24"]
    Path("q.sql").write_text("SELECT sum(n) FROM t WHERE x > now() - INTERVAL '7 days'")
    result = call("run", "q.sql", "--dialect", "postgres", "--data", "t.csv")
    assert (result.returncode, result.stdout) == (2, "")
    assert "t.csv: row 1 has '15-01-24'" in result.stderr
    assert "ambiguous date" in result.stderr


def test_null_as_each_exporter_writes_it():
    assert values("INT", "", r"\N", "NULL", '""', "7") == [None, None, None, None, 7]
    assert values("TEXT", "", r"\N", "NULL", '""', r'"\N"') == [None, None, "NULL", "", r"\N"]
    with pytest.raises(InputError, match=r"row 2 has nothing in .* cannot be NULL"):
        values(Column("INT", nullable=False), "1", "")


def test_an_empty_row_is_dropped_where_it_could_be_no_row_and_is_else_reported():
    Path("t.csv").write_text("n,x\n1,2\n,\n")
    assert loaded(Column("INT", nullable=False), "t.csv") == [2]
    warnings = []
    assert read_tables({}, {"t": [Path("t.csv")]}, warn=warnings.append).sizes == {"t": 2}
    assert [warning.partition(",")[0] for warning in warnings] == ["t.csv: row 2 is empty"]


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("INT[]", '"[1,2]"', [1, 2]),
        ("INT[]", '"{1,NULL}"', [1, None]),
        ("TEXT[]", "{}", []),
        ("TEXT[]", '"{a,""b, c""}"', ["a", "b, c"]),
        ("TEXT[]", r'''"['it\'s','']"''', ["it's", ""]),
        ("MAP(TEXT, TEXT)", '''"{'a:b':'c:d','e':'f:g'}"''', {"a:b": "c:d", "e": "f:g"}),
        ("MAP(TEXT, INT)", '"{""a"": 1}"', {"a": 1}),
        ("MAP(TEXT, INT)", "{a=1}", {"a": 1}),
        ("UBIGINT", "18446744073709551615", 2**64 - 1),
    ],
)
def test_values_as_each_engine_writes_them(kind, cell, value):
    assert values(kind, cell) == [value]


@pytest.mark.parametrize(("kind", "cell"), [("INT[]", "[x]"), ("UINTEGER", "-1"), ("JSON", "{a")])
def test_a_value_that_its_type_cannot_hold(kind, cell):
    with pytest.raises(InputError, match=r"row 1 .* not of the type"):
        values(kind, cell)


@pytest.mark.parametrize(
    ("written", "kind", "value"),
    [
        ("1705320000::UINTEGER", "TIMESTAMP", NOON),
        ("1705320000000", "TIMESTAMP", NOON),
        ("encode('Malmö')", "TEXT", "Malmö"),
    ],
)
def test_parquet_as_clickhouse_writes_it(written, kind, value):
    duckdb.connect().execute(f"COPY (SELECT {written} AS x) TO 't.parquet'")
    assert loaded(kind, "t.parquet") == [value]


@pytest.mark.parametrize("name", ["t.csv", "t.gz", "T.CSV.GZ"])
def test_gzip_is_known_by_its_content(name):
    Path(name).write_bytes(gzip.compress(b"n, x\n1, 2\n"))
    assert loaded("INT", name) == [2]
    Path(name).write_bytes(b"n,x\n1,2\n")
    assert loaded("INT", name) == [2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"n,x\n1,2\n")[:14], "damaged or cut short"),
        (gzip.compress(b"n,x\n" + b"".join(b"%d,2\n" % n for n in range(9**5)))[:-99], "(?i)gzip"),
        ("n,x\n1,2\n".encode("utf-16"), "it is UTF-16"),
        (b'{"n": 1, "x": 2}\n', "it is JSON"),
    ],
    ids=["cut early", "cut late", "utf-16", "json"],
)
def test_another_format_is_named(content, cause):
    Path("t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        loaded("INT", "t.csv")


@pytest.mark.parametrize(
    ("data", "total"),
    [
        (["one.csv"], 2),
        (["a=one.csv", "b=one.csv"], 2),
        (["b.csv", "a.csv"], 30),
        (["a=one.csv", "b.csv", "unread=one.csv"], 21),
    ],
)
def test_which_table_a_file_is(data, total):
    for name, n in {"one": 1, "a": 10, "b": 20}.items():
        Path(f"{name}.csv").write_text(f"n\n{n}\n")
    Path("q.sql").write_text("CREATE TABLE unread (n int); SELECT a.n + b.n AS s FROM a, s.b")
    result = call("run", "q.sql", "--dialect", "duckdb", *(f"--data={path}" for path in data))
    assert f'"result": [{{"s": {total}}}]' in result.stdout
    assert ("is read as each of the tables" in result.stderr) == (data == ["one.csv"])


def declared(dialect, kind):
    return read_columns(f"(x {kind})", Dialect(dialect))["x"]


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("DateTime('Asia/Tokyo')", "2024-01-15 21:00:00"),
        ("DateTime('Asia/Tokyo')", "2024-01-15T12:00:00Z"),
        ("DateTime('America/New_York')", "2023-11-05 01:30:00"),
        ("DateTime('America/New_York')", "2023-11-05 12:00:00"),
        ("DateTime('Europe/Berlin')", "2023-10-29 02:30:00"),
        ("DateTime", "2024-01-15 12:00:00.9"),
        ("DateTime64(3)", "2024-01-15 12:00:00.1239"),
        ("DateTime64(3)", "1705320000123"),
        ("Decimal(9, 2)", "-1.239"),
        ("Enum8('a' = 5, '5' = 6, 'c' = 7)", "5"),
        ("Enum8('a' = 5, '5' = 6, 'c' = 7)", "7"),
        ("String", ""),
        ("Nullable(String)", r"\N"),
        ("Array(String)", """"['a','b']\""""),
    ],
)
def test_a_cell_means_what_it_does_to_clickhouse(real_engine, kind, cell):
    engine = real_engine(Dialect.CLICKHOUSE)
    engine.create(f"CREATE TABLE t (n Int8, x {kind}) ENGINE = Memory")
    engine.create(f"INSERT INTO t FORMAT CSV\n1,{cell}\n")
    assert [(x,) for x in values(declared("clickhouse", kind), cell)] == engine.ask(
        "SELECT x FROM t", NOON
    ).rows


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("timestamp(0)", "2024-01-15 12:00:00.5"),
        ("timestamptz(2)", "2024-01-15 12:00:00.126+02"),
        ("numeric(9, 2)", "-1.235"),
        ("boolean", "f"),
    ],
)
def test_a_cell_means_what_it_does_to_postgres(real_engine, kind, cell):
    ((expected,),) = real_engine(Dialect.POSTGRES).ask(f"SELECT '{cell}'::{kind}", NOON).rows
    assert values(declared("postgres", kind), cell) == [expected]


@pytest.mark.parametrize(
    ("dialect", "kind", "cell", "cause"),
    [
        ("clickhouse", "Enum8('a' = 1)", "b", "not one of its labels: a"),
        ("clickhouse", "UInt8", "", "cannot be NULL"),
        ("clickhouse", "Date", "1969-12-31", "outside of its type's range"),
        ("postgres", "varchar(2)", "abc", "more than its type's 2 characters"),
        ("duckdb", "ENUM('a', 'b')", "c", "not one of its labels: a, b"),
    ],
)
def test_what_the_declared_type_could_not_hold(dialect, kind, cell, cause):
    with pytest.raises(InputError, match=cause):
        values(declared(dialect, kind), cell)


@pytest.mark.parametrize(
    ("dialect", "columns"),
    [
        (
            "clickhouse",
            "ts DateTime, e Enum8('a' = 1, 'b' = 2), xs Array(Int8), s Array(String), ip IPv4, "
            "m Map(String, UInt8), p Tuple(a Int8, b String), d Date, u UUID",
        ),
        (
            "postgres",
            ", ".join(
                f"c{n} {kind} NOT NULL"
                for n, kind in enumerate(["varchar(2)", "jsonb", "time", "interval", "bytea"])
            ),
        ),
    ],
)
def test_generated_rows_fit_their_declared_types(dialect, columns):
    Path("q.sql").write_text(f"CREATE TABLE t ({columns}); SELECT count(*) AS n FROM t")
    result = call("run", "q.sql", "--dialect", dialect, "--start", "0", "--end", "0")
    assert '"result": [{"n": 50000}]' in result.stdout, result.stderr
