"""Tables from files, `planner run` on them, and what DuckDB is not allowed to do."""

import gzip
import json
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import duckdb
import pytest

from planner import operators as op
from planner.data.tables.loading import make_tables, read_tables
from planner.errors import InputError
from planner.ir.expr import Expr
from planner.ir.selection import Rows, Selection
from planner.ir.tables import holds
from planner.ir.time import ALL_TIME, Window
from planner.runtime.engine import compile_baseline
from planner.runtime.errors import EvaluationError
from tests.runtime.querying import outcomes, sql_workload, table
from tests.runtime.running import lines, output

DECLARED = {"t": table(ts="TIMESTAMPTZ", city="TEXT", n="INT")}
CSV = 'ts,city,n\n1970-01-01 00:00:10,Oslo,1\n1970-01-01 00:00:20.5,"",2\n,,\n'
ROWS = [
    (datetime(1970, 1, 1, 0, 0, 10), "Oslo", 1),
    (datetime(1970, 1, 1, 0, 0, 20, 500_000), "", 2),
    (None, None, None),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(CSV)


def read(content, declared=DECLARED, name="given.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tables(declared, {"t": [Path(name)]}).rows("SELECT ts, city, n FROM t")[1]


@pytest.mark.parametrize("declared", [DECLARED, {}], ids=["declared", "inferred"])
@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace("ts,city,n", "TS,City,N"),
        CSV.replace(" 00:00:10", "T02:00:10+02:00").replace(" 00:00:20.5", "T00:00:20.5Z"),
        CSV.replace(" 00:00:20.5", " 01:00:20.5+01"),
        CSV.replace("\n", "\r\n", 2),
        CSV.replace("Oslo,1\n", "Oslo,1\n   \n") + " \n",
    ],
    ids=[
        *("plain", "windows", "semicolons", "tabs", "spaces", "capitals", "zones", "one zone"),
        *("mixed line ends", "lines of spaces"),
    ],
)
def test_csv_as_people_save_it(content, declared):
    assert read(content, declared) == ROWS


def test_a_quoted_cell_may_follow_spaces_and_keeps_its_own_line_ends():
    content = CSV.replace("Oslo", '  "Oslo,\r\n  \n""N"""').replace("\n", "\r\n", 1)
    assert [city for _, city, _ in read(content)] == ['Oslo,\r\n  \n"N"', "", None]


def test_a_compressed_file_and_a_name_that_looks_like_a_pattern():
    Path("a1.csv").write_text("ts,city,n\n")
    assert read(CSV, name="a[1].csv") == ROWS
    assert read(gzip.compress(CSV.encode()), name="t.csv.gz") == ROWS


def test_a_declared_type_wins_over_what_the_text_looks_like():
    assert read('ts,city,n\n1970-01-02,1.50,""\n') == [(datetime(1970, 1, 2), "1.50", None)]


def test_a_date_that_could_be_read_two_ways_stays_text():
    rows = read("ts,city,n\n01/02/2024 10:00:00,01/02/2024,2024-01-02\n", {})
    assert rows == [("01/02/2024 10:00:00", "01/02/2024", date(2024, 1, 2))]


@pytest.mark.parametrize("declared", [DECLARED, {}], ids=["declared", "inferred"])
def test_parquet_by_its_content_and_in_utc(declared):
    duckdb.connect().execute(
        "COPY (SELECT 1::BIGINT AS N, TIMESTAMPTZ '1970-01-01 02:00:10+02' AS TS, 'Oslo' AS city) "
        "TO 'made' (FORMAT parquet)"
    )
    assert read(Path("made").read_bytes(), declared, "any.name") == ROWS[:1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (CSV.replace("city", "town"), "has the column city, and this file has only ts, town, n"),
        (CSV.split("\n", 1)[1], "The first line of a CSV file must name the columns"),
        (CSV.replace(",2", ",2.5"), "row 2 has '2.5' in the column \"n\""),
        (CSV.replace(",1\n", ",3000000000\n"), "not of the type INTEGER"),
        (CSV.replace("1970-01-01 00:00:10", "10"), "such as 2024-01-31 12:00:00"),
        (CSV.replace("Oslo,1", "Oslo"), "Line: 2"),
        (CSV.replace("Oslo", "Troms\xf8").encode("latin-1"), "(?i)utf-8"),
        (b"PAR1 and no more", "cannot be read as CSV or Parquet"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(content)
    assert caught.value.file == "given.csv"


COLUMNS = {"ts": "timestamp", "city": "text", "n": "integer"}


def write(*queries, every="10s"):
    listed = [{"sql": e, "dialect": "duckdb"} if isinstance(e, str) else e for e in queries]
    source = {"type": "table", "time_column": "ts", "columns": COLUMNS}
    document = {"sources": {"t": source}, "defaults": {"every": every}, "queries": listed}
    Path("w.yaml").write_text(json.dumps(document))


@pytest.mark.parametrize("flag", ["", "--baseline"])
def test_answers_are_strict_json(flag):
    write(
        "SELECT city, sum(n) AS n, avg(n) AS n, max(ts) AS last, 1 / 0 AS far, [0.10] AS money, "
        "TIMESTAMP 'infinity' AS never "
        "FROM t WHERE ts > now() - INTERVAL 1 MINUTE GROUP BY city"
    )
    assert output(f"w.yaml --data t.csv --end 10 {flag}") == (
        '{"query": "q1", "time": 10, "resultType": "table", "result": [{"city": "Oslo", "n": 1, '
        '"n_1": 1.0, "last": "1970-01-01T00:00:10Z", "far": "+Inf", "money": [0.10], '
        '"never": "infinity"}]}\n'
    )


def test_a_one_off_query_sees_every_row_of_every_file():
    Path("q.sql").write_text("SELECT count(*) AS rows, sum(n) AS total FROM t WHERE ts <= now()")
    (line,) = lines("q.sql --dialect postgres --data t.csv --data T=t.csv")
    assert (line["time"], line["result"]) == (21, [{"rows": 4, "total": 6}])


def test_metrics_and_tables_in_one_workload():
    Path("m.om").write_text("m 7 10\n# EOF\n")
    write("SELECT count(ts) AS c FROM t", {"promql": "sum(m)"})
    found = [each["result"] for each in lines("w.yaml --data t.csv --data m.om --end 10")]
    assert found == [[{"c": 1}], [{"metric": {}, "value": [10, "7"]}]]


@pytest.mark.parametrize("data", ["", "--data t.csv"])
def test_the_check_on_a_file_and_on_generated_rows(data):
    write("SELECT city, sum(n) FROM t WHERE ts > now() - INTERVAL 1 MINUTE GROUP BY city")
    assert output(f"w.yaml --check {data}").split()[-2:] == ["exact", "ok"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--data t.csv", "reads the tables t, u. Say which this is"),
        ("--data t=t.csv", "no data for the table u. Add --data u=PATH"),
        ("--data v=t.csv", "reads no table v; it reads t, u"),
        ("--data t=t.csv --data u=gone.csv", "gone.csv: cannot be read: No such file"),
        ("--data t=t.csv --data u=.", "it is a folder"),
        ("--data t=t.csv --data u=t.csv --out t.csv", "would overwrite this input"),
    ],
)
def test_data_that_does_not_match_the_workload(arguments, cause):
    write("SELECT count(*) FROM t", "SELECT count(*) FROM u")
    with pytest.raises(InputError, match=cause):
        output(f"w.yaml {arguments}")


def edited(sql="SELECT v0 FROM input_0", value="n", condition="true", typed_as="sum(n)"):
    """The answer of a plan that no front end made, and the rows that are left after it."""
    scan = op.Scan(Selection("t", (holds(condition),), rows=Rows("ts", value=value)))
    total = Expr(op.Aggregate("sum"), (Expr(op.Range(Window(ALL_TIME)), (Expr(scan),)),))
    root = Expr(op.ResidualQuery(sql, (op.Relation("t", (), (typed_as,)),), (False,)), (total,))
    workload = sql_workload("SELECT 1", tables=DECLARED)
    workload = replace(workload, queries=(replace(workload.queries[0], expr=root),))
    tables = read_tables(DECLARED, {"t": [Path("t.csv")]})
    try:
        answer = outcomes(compile_baseline(workload), tables, 40, 40)["q0", 40]
    except InputError as error:
        answer = f"refused: {error}"
    assert tables.rows("FROM t")[1] == ROWS
    assert [each.name for each in Path().iterdir()] == ["t.csv"]
    return answer


def test_an_edited_plan_that_is_a_query_runs():
    assert edited(value="n * 2 -- twice") == [(6,)]
    assert edited(value=" + ".join(["n"] * 400)) == [(1200,)]
    assert edited("""SELECT '"type":"DELETE_NODE"' FROM range(1)""") == [('"type":"DELETE_NODE"',)]


@pytest.mark.parametrize("part", ["sql", "value"])
def test_half_a_character_is_an_error(part):
    assert "surrogates not allowed" in edited(**{part: "'\ud800'"})


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; SELECT 2",
        "DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) FROM gone",
        "COPY t TO 'out.csv'",
        "SET threads = 2",
        "FROM read_csv('t.csv')",
        "FROM query('SELECT 1')",
        "FROM unnest([(SELECT count(*) FROM main.\"READ_TEXT\"('t.csv'))])",
    ],
)
def test_a_remainder_must_be_one_query(sql):
    assert edited(sql).startswith("refused: only queries are run")


@pytest.mark.parametrize("part", ["value", "condition", "typed_as"])
@pytest.mark.parametrize(
    "text", ["1) FROM t; DELETE FROM t; SELECT (1", "(SELECT count(*) FROM read_csv('t.csv'))"]
)
def test_an_expression_must_be_no_more_than_that(part, text):
    assert edited(**{part: text}).startswith(("refused: only queries are run", "Parser Error"))


def test_files_are_out_of_reach_and_stay_so():
    assert "Permission Error" in edited("FROM 't.csv'")
    settings = "current_setting('enable_external_access'), current_setting('lock_configuration')"
    assert edited(f"SELECT {settings}, current_setting('autoload_known_extensions')") == [
        (False, True, False)
    ]


def test_a_column_type_must_be_no_more_than_that():
    with pytest.raises(InputError, match="DuckDB has no type"):
        make_tables({"t": table(n="INT) AS n; DROP TABLE t; --")}, {"t": []})


def test_an_error_leaves_the_database_in_use():
    tables = make_tables(DECLARED, {"t": ROWS})
    with pytest.raises(EvaluationError, match="Conversion Error"):
        tables.rows("SELECT city::INT FROM t")
    assert tables.rows("SELECT count(*) FROM t")[1] == [(3,)]
