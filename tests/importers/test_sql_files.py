import json

import pytest

from planner.errors import InputError
from planner.importers import load_workload
from planner.ir.schedule import Schedule
from planner.ir.time import MINUTE
from planner.optimizer.pipeline import Planner
from tests.cli.calling import call


@pytest.fixture
def script(load):
    return lambda text, dialect="postgres", **more: load(text, "s.sql", dialect=dialect, **more)


def texts(workload):
    return [query.text for query in workload.queries]


@pytest.mark.parametrize(
    ("dialect", "first"),
    [
        ("postgres", "SELECT 'a;''b'"),
        ("postgres", "SELECT 'a;\nSELECT b'"),
        ("postgres", r"SELECT 'c:\'"),
        ("postgres", r"SELECT E'a\';'"),
        ("postgres", "SELECT $x$ a;' $x$"),
        ("postgres", 'SELECT 1 AS "a;b"'),
        ("postgres", "SELECT /* a; /* b; */ it's; */ 1"),
        ("duckdb", "SELECT -- it's;\n1"),
        ("duckdb", "SELECT t\n.a FROM t"),
        ("clickhouse", r"SELECT 'a\';'"),
        ("clickhouse", "SELECT # it's;\n1 AS `a;b`"),
    ],
)
def test_only_a_bare_semicolon_ends_a_statement(script, dialect, first):
    assert texts(script(f"{first};;\nSELECT 2", dialect)) == [first, "SELECT 2"]


@pytest.mark.parametrize(
    "bad", ["SELEC 1", "SELECT (1", "SELECT 1)", "SELECT 'a", 'SELECT "a', "SELECT /* 1"]
)
def test_a_bad_statement_costs_only_itself(script, bad):
    text = f"SELECT 'x';\n\n{bad};\n-- next\nSELECT 'y', \"c\" FROM t;\nSELECT 3;\n"
    workload = script(text)
    assert [query.origin.line for query in workload.queries] == [1, 5, 6]
    assert [(each.text, each.origin.line) for each in workload.provenance.skipped] == [(bad, 3)]
    with pytest.raises(InputError, match=r"^s\.sql:3: query"):
        script(text, strict=True)


@pytest.mark.parametrize(
    ("dialect", "statement"),
    [
        ("postgres", "INSERT INTO Out (a) {} ON CONFLICT (a) DO NOTHING"),
        ("postgres", "INSERT INTO out {} RETURNING a"),
        ("postgres", 'CREATE TEMP TABLE "out" (a) AS {} WITH NO DATA'),
        ("postgres", "CREATE MATERIALIZED VIEW out AS {} WITH DATA"),
        ("duckdb", "INSERT OR REPLACE INTO out BY NAME {}"),
        ("clickhouse", "CREATE TABLE out (a Int8) ENGINE = MergeTree() ORDER BY (a) AS {}"),
        ("clickhouse", "INSERT INTO TABLE out {}"),
    ],
)
def test_a_statement_that_stores_a_query_is_that_query(script, dialect, statement):
    (query,) = script(statement.format("SELECT max(v) AS a FROM t"), dialect).queries
    assert (query.id, query.text) == ("s.sql#out", "SELECT max(v) AS a FROM t")


def test_a_cte_before_an_insert_stays_with_its_query(script):
    workload = script("WITH c AS (SELECT v FROM t) INSERT INTO u SELECT max(v) FROM c")
    assert texts(workload) == ["WITH c AS (SELECT v FROM t) SELECT max(v) FROM c"]


def test_a_dump_holds_no_queries(script):
    workload = script(r"""
        \connect shop
        SET search_path = public;
        CREATE FUNCTION f() RETURNS int AS $$ SELECT 1; SELECT 2; $$ LANGUAGE sql;
        CREATE INDEX i ON t (a);
        INSERT INTO t VALUES ((SELECT 1)), ('a'';', E'\';', -1), /* ; */ ($$;$$);
        WITH old AS (SELECT 1) DELETE FROM t;
        COPY t (a) FROM stdin;
        it's; SELECT 5;
        \.
        ALTER TABLE t ADD COLUMN b int;
        SELECT 6;
    """)
    assert [(query.text, query.origin.line) for query in workload.queries] == [("SELECT 6", 11)]
    assert workload.provenance.not_queries == {"other_statement": 8}
    assert workload.provenance.skipped == ()
    assert [each[:21] for each in workload.provenance.warnings] == ["s.sql:10: ALTER TABLE"]


def test_a_view_is_its_query_in_any_file(write):
    queries = "SELECT max(w) FROM public.big; SELECT max(v) FROM t WHERE v > 5"
    view = "CREATE OR REPLACE VIEW big (w) AS SELECT v FROM t WHERE v > 5 WITH CHECK OPTION"
    table = "CREATE TABLE t (v int)"
    paths = [write(f"{n}.sql", text) for n, text in enumerate((queries, view, table))]
    through_view, direct = load_workload(paths, dialect="postgres").queries
    assert through_view.expr.inputs == direct.expr.inputs


def test_two_definitions_must_agree(write):
    same = [write(name, "CREATE TABLE t (a int); SELECT 1") for name in ("a.sql", "b.sql")]
    assert len(load_workload(same, dialect="duckdb").queries) == 2
    with pytest.raises(InputError, match=r"^c\.sql:1: `t` is defined otherwise at a\.sql:1"):
        load_workload([*same, write("c.sql", "CREATE TABLE t (a text)")], dialect="duckdb")


def test_a_table_that_cannot_be_read_is_left_undeclared(script):
    text = "CREATE TABLE t (a int,, 5 5);\nSELECT max(b) FROM t"
    workload = script(text)
    assert (len(workload.queries), workload.facts.tables) == (1, {})
    assert workload.provenance.warnings[0].startswith("s.sql:1: the table `t` cannot be read")
    with pytest.raises(InputError, match="cannot be read as postgres"):
        script(text, strict=True)


def test_ids_come_from_comments_or_the_text_and_never_from_position(script):
    statements = [
        "-- name: daily\nSELECT 1;",
        "-- Q7: The range\nSELECT 2; -- Q8: about the one before",
        "-- Note: not a name\nSELECT 3;",
        "SELECT 4;",
    ]
    forward, backward = (
        {query.text: (query.id, query.title) for query in script("\n".join(each)).queries}
        for each in (statements, statements[::-1])
    )
    assert forward == backward
    assert forward["SELECT 1"] == ("s.sql#daily", None)
    assert forward["SELECT 2"] == ("s.sql#Q7", "Q7: The range")
    assert {forward[f"SELECT {n}"][0][:12] for n in (3, 4)} == {"s.sql#query~"}


def test_an_include_gives_the_dialect_and_the_schedule(write):
    write("s.sql", "SELECT quantile(0.5)(v) FROM t")
    defaults = {"dialect": "clickhouse", "every": "1m", "phase": "0s", "group": "g"}
    path = write("w.json", {"include": [{"path": "s.sql", "defaults": defaults}]})
    (query,) = load_workload([path], dialect="postgres").queries
    assert query.schedule == Schedule(MINUTE, 0, group="g")
    assert "quantile" in query.expr.inputs[0].text


def test_a_file_from_windows_gives_the_same_queries(script, write):
    text = "-- name: a\nSELECT 'x\ny';\nSELECT 2;\n"
    clean = script(text)
    path = write("s.sql", "")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_workload([path], dialect="postgres") == clean


def test_definitions_alone_are_no_workload(script):
    with pytest.raises(InputError, match=r"s\.sql: there are no queries"):
        script("CREATE TABLE t (a int); -- SELECT 1")


def test_the_command_takes_the_dialect(write):
    path = write("s.sql", "SELECT count(*) FROM t").resolve()
    done = call("plan", path, "--dialect", "duckdb", "--format", "summary")
    assert [query["status"] for query in json.loads(done.stdout)["queries"]] == ["planned"]
    done = call("plan", path, "--dialect", "mysql")
    assert (done.returncode, "there is no SQL dialect 'mysql'" in done.stderr) == (2, True)


def test_the_real_clickhouse_queries_on_h2o_all_plan(real_files):
    names = ("h2o_queries", "clickhouse_quantile_queries", "h2o_init")
    paths = [real_files / "sql/asapquery" / f"{name}.sql" for name in names]
    workload = load_workload(paths, dialect="clickhouse", strict=True)
    assert len(workload.queries) == 270
    assert len(Planner().plan(workload).plan.roots) == 270


def test_a_workload_file_may_hold_its_own_schema(load):
    ddl = (
        "CREATE TYPE k AS ENUM ('z', 'a'); CREATE TABLE t (ts timestamptz NOT NULL, kind k);"
        "CREATE VIEW late AS SELECT * FROM t WHERE kind > 'z'"
    )
    query = {"sql": "SELECT count(*) FROM late", "dialect": "postgres"}
    text = json.dumps({"schema": {"dialect": "postgres", "sql": ddl}, "queries": [query]})
    columns = load(text, "w.json").facts.tables["t"].columns
    assert (columns["ts"].nullable, columns["kind"].declared.type) == (False, "ENUM('z', 'a')")


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"sql": "CREATE TABLE t (a int)"}, "with `dialect` and `sql`"),
        ("CREATE TABLE t (a int)", "mapping"),
        ({"dialect": "mysql", "sql": "CREATE TABLE t (a int)"}, "no SQL dialect 'mysql'"),
        ({"dialect": "duckdb", "sql": "SELECT 1"}, "move it to `queries`"),
    ],
)
def test_a_wrong_schema_is_refused(load, schema, cause):
    with pytest.raises(InputError, match=cause):
        load(json.dumps({"schema": schema, "queries": [{"promql": "up"}]}), "w.json")
