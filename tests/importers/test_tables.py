import pytest

from planner.analysis.selections import selections_in
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower
from planner.importers import load_workload
from planner.importers.loader import load_document
from planner.ir.facts import Column, Table

FLOWS = """
    sources:
      Flows:
        type: table
        time_column: TS
        rows_per_second: 10000
        rows: 5e9
        columns:
          ts: timestamp
          Src_IP: {type: varchar, distinct: 100000, nullable: false}
          bytes: {type: double, non_negative: true}
"""


def assumed(workload):
    return {each.facts: each.subjects for each in workload.provenance.assumptions}


def test_a_table_source_gives_facts_and_a_schema(load):
    text = "SELECT src_ip, sum(bytes) FROM flows GROUP BY 1"
    workload = load(f"{FLOWS}    queries: [{{sql: '{text}', dialect: PostgreSQL, every: 1m}}]")
    columns = {
        "ts": Column("TIMESTAMP"),
        "src_ip": Column("TEXT", 100_000, nullable=False),
        "bytes": Column("DOUBLE", non_negative=True),
    }
    tables = {"flows": Table(columns, "ts", 10_000, 5e9)}
    assert (workload.facts.tables, workload.facts.metrics) == (tables, {})
    assert list(workload.facts.tables["flows"].columns) == ["ts", "src_ip", "bytes"]
    assert workload.queries[0].expr == lower(text, dialect=Dialect.POSTGRES, tables=tables)
    assert assumed(workload) == {"10 values per column without `distinct`": ("flows",)}


def test_a_table_that_no_file_declares_is_assumed_and_a_near_miss_is_named(load):
    workload = load(f"{FLOWS}    queries: [{{sql: SELECT count(*) FROM flow, dialect: duckdb}}]")
    assert [facts for facts, subjects in assumed(workload).items() if "flow" in subjects] == [
        "1,000 rows a second, 1,000,000 rows in all, 10 values per column without `distinct`",
        "a table with whatever columns its queries name",
    ]
    assert workload.provenance.warnings == (
        "no file declares the table `flow`; did you mean `flows`?",
    )


def test_each_language_hides_the_default_query_and_only_sql_takes_the_dialect(load):
    workload = load("""
        defaults: {dialect: duckdb, promql: up}
        queries: [{}, {sql: SELECT 1}, {metricsql: 'median_over_time(x[1m])'}]
    """)
    assert [(query.expr.type, query.usage.promql) for query in workload.queries] == [
        ("vector", True),
        ("table", False),
        ("vector", False),
    ]


@pytest.mark.parametrize(
    ("dialect", "definition", "column"),
    [
        ("clickhouse", "c String", Column("TEXT", nullable=False)),
        ("clickhouse", "c LowCardinality(Nullable(String))", Column("TEXT")),
        ("clickhouse", "c Int8 NULL", Column("TINYINT")),
        ("clickhouse", "c UInt32 CODEC(ZSTD(1))", Column("UINTEGER", None, True, False)),
        ("clickhouse", "c Nullable(UInt64)", Column("UBIGINT", non_negative=True)),
        ("clickhouse", "c DateTime64(9, 'UTC')", Column("TIMESTAMP", nullable=False)),
        ("clickhouse", "c Enum8('a' = 1)", Column("TEXT", nullable=False)),
        ("clickhouse", "c Decimal64(3)", Column("DECIMAL(18, 3)", nullable=False)),
        ("clickhouse", "c Array(Nullable(Float32))", Column("REAL[]", nullable=False)),
        ("clickhouse", "c Map(IPv4, Int16)", Column("MAP(TEXT, SMALLINT)", nullable=False)),
        ("clickhouse", "c Date, INDEX i c TYPE minmax", Column("DATE", nullable=False)),
        ("postgres", "c int8", Column("BIGINT")),
        ("postgres", "c float", Column("DOUBLE")),
        ("postgres", "c numeric", Column("DOUBLE")),
        ("postgres", "c numeric(100, 2)", Column("DOUBLE")),
        ("postgres", "c serial", Column("INT", nullable=False)),
        ("postgres", "c int, PRIMARY KEY (C)", Column("INT", nullable=False)),
        ("postgres", "c int CHECK (c IS NOT NULL OR true)", Column("INT")),
        ("postgres", "c timestamp with time zone NOT NULL", Column("TIMESTAMPTZ", nullable=False)),
        ("duckdb", '"C" float PRIMARY KEY', Column("REAL", nullable=False)),
        ("duckdb", "c STRUCT(a varchar)", Column('STRUCT("a" TEXT)')),
    ],
)
def test_a_created_column(load, dialect, definition, column):
    workload = load(f"CREATE TABLE t ({definition}); SELECT 1", "t.sql", dialect=dialect)
    assert workload.facts.tables["t"].columns == {"c": column}


@pytest.mark.parametrize("step", [1, -1])
def test_sources_add_to_a_created_table_whichever_file_comes_first(write, step):
    facts = {"rows": 7, "columns": {"n": "bigint", "u": {"distinct": 3}, "extra": "UInt8"}}
    paths = [
        write("q.sql", "SELECT sum(extra) FROM t"),
        write("facts.json", {"sources": {"t": facts}}),
        write("t.sql", "CREATE TABLE t (u String, seen DateTime, made DateTime, n UInt8)"),
    ]
    workload = load_workload(paths[::step], dialect="clickhouse")
    time = Column("TIMESTAMP", nullable=False)
    columns = {
        "u": Column("TEXT", 3, nullable=False),
        "seen": time,
        "made": time,
        "n": Column("BIGINT", nullable=False),
        "extra": Column("UTINYINT", non_negative=True, nullable=False),
    }
    assert workload.facts.tables == {"t": Table(columns, "seen", rows=7, time_assumed=True)}
    assert assumed(workload)["`seen` is the time column, as the first timestamp"] == ("t",)


def test_sources_may_leave_a_schema_out_and_a_misspelt_one_is_named(write):
    script = write("t.sql", "CREATE TABLE public.visits (a int); SELECT max(a) FROM public.visits")
    facts = write("f.yaml", "sources: {visits: {rows: 5}, vists: {rows: 6}}")
    workload = load_workload([script, facts], dialect="postgres")
    (scan,) = selections_in(workload.queries[0].expr)
    assert workload.facts.table(scan) == Table({"a": Column("INT")}, rows=5)
    assert workload.provenance.warnings == (
        "no query reads the source `vists`; did you mean `visits`?",
    )


def test_a_table_may_take_the_columns_of_another(load):
    script = """
        CREATE TABLE everywhere ON CLUSTER '{cluster}' AS here ENGINE = Distributed(c, db, here);
        CREATE TABLE IF NOT EXISTS db.here ON CLUSTER c (ts DateTime) ENGINE = Memory;
        SELECT count() FROM everywhere;
    """
    tables = load(script, "t.sql", dialect="clickhouse").facts.tables
    table = Table({"ts": Column("TIMESTAMP", nullable=False)}, "ts", time_assumed=True)
    assert tables == {"everywhere": table, "db.here": table}


def test_a_table_is_assumed_to_hold_thirty_days_of_its_rate():
    source = {"rows_per_second": 100, "columns": {"ts": "timestamp"}}
    query = {"sql": "SELECT count(*) FROM t", "dialect": "duckdb"}
    workload = load_document({"sources": {"t": source}, "queries": [query]})
    assert workload.facts.tables["t"].rows == 100 * 86_400 * 30
