"""`planner export --engine clickhouse` and `planner stats --clickhouse`, as a user runs them."""

import json
import re
import shlex
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml

from fuzz.clickhouse.server import serving
from tests.cli.calling import call
from tests.clickhouse.exporting import NOW, assert_same, chosen, dashboard, variable
from tests.test_docs import DOCS, blocks

TABLE = "CREATE TABLE t (ts DateTime, city String, v UInt32) ENGINE = MergeTree ORDER BY ts"
QUERY = "SELECT city, sum(v) FROM t WHERE ts > now() - INTERVAL 1 DAY GROUP BY city"
ROWS = f"INSERT INTO t SELECT {NOW} - number, toString(number % 4), number FROM numbers(90000)"


def export(*arguments):
    return call("export", "--engine", "clickhouse", "--out", "out", *arguments)


def test_the_walk_through_is_what_the_commands_print(session, write):
    session.run(
        "CREATE TABLE requests ENGINE = MergeTree ORDER BY ts AS SELECT "
        "toDateTime(now() + 3600 - intDiv(number, 30)) AS ts, "
        "['Oslo', 'Lima'][number % 2 + 1] AS city, 0.5 AS latency, "
        "toUInt16(number % 600) AS status, number AS user_id, number % 999 AS bytes "
        "FROM numbers(3000000)"
    )
    fences = [block for block in blocks(DOCS / "clickhouse.md") if block.info == "console"]
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(f.content for f in fences), re.M)
    assert len(steps) == 6
    with serving(session.database) as url:
        for command, shown in steps:
            program, *arguments = shlex.split(command.replace("http://localhost:8123", url))
            if program == "cat":
                write(arguments[0], shown)
            elif program == "clickhouse-client":
                session.run(Path(arguments[1]).read_text())
            else:
                done = call(*arguments)
                assert done.returncode == 0, done.stderr + done.stdout
                pattern = ".*?".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
                assert re.fullmatch(pattern, done.stdout, re.S), done.stdout
    session.run(Path("views/drop.sql").read_text())
    assert session.ask("SHOW TABLES").rows == [["requests"]]


def test_a_copy_differs_only_in_the_rewritten_statement(write):
    before, after = f"\ufeff-- é\r\n{TABLE};\r\n\r\n-- name: a\r\n", "; -- why\r\nSELECT 1\r\n"
    Path("views.sql").write_bytes((before + QUERY.replace(" FROM", "\r\nFROM") + after).encode())
    assert export("views.sql").returncode == 0
    copy = Path("out/queries/views.sql").read_bytes().decode()
    assert copy.startswith(before + "SELECT city, sumMerge(")
    assert copy.endswith(") AS t GROUP BY city" + after)
    assert "\n" not in copy.replace("\r\n", "")


def test_a_workload_file_with_only_sources_is_copied_too(session, write):
    columns = "{ts: timestamp, city: text, v: bigint}"
    queries = f"queries:\n  - dialect: clickhouse\n    every: 1m\n    sql: |\n      {QUERY}\n"
    write("w.yaml", f"sources:\n  t: {{columns: {columns}}}\n{queries}")
    assert export("w.yaml").returncode == 0
    session.run(TABLE.replace("DateTime", "DateTime64(3, 'Asia/Kolkata')"))
    session.run(Path("out/views.sql").read_text() + ROWS)
    (query,) = yaml.safe_load(Path("out/w.yaml").read_text())["queries"]
    original, answer = assert_same(session, QUERY, query["sql"])
    assert answer.rows_read < original.rows_read / 2


def test_names_and_literals_stay_text(session, write):
    table, city = "`t; DROP ``x`` 'y'`", '"ci-- ty"'
    ddl = TABLE.replace(" t ", f" {table} ").replace("city", city)
    query = (
        f"SELECT {city}, sumIf(v, {city} != 'a\\'); --') FROM {table} "
        f"WHERE ts > now() - INTERVAL 1 DAY GROUP BY {city}"
    )
    choice = chosen(write("q.sql", f"{ddl};\n{query}"))
    scripts = choice.scripts.files()
    session.run(f"{ddl}; {ROWS.replace(' t ', f' {table} ')}")
    session.run(scripts["views.sql"] + scripts["backfill.sql"])
    assert_same(session, query, choice.text(*choice.reads))


def test_rows_that_a_ttl_has_removed_stay_out_of_a_panel_that_is_zoomed_out(session, write):
    ddl, panel = f"{TABLE} TTL ts + INTERVAL 3 DAY", "SELECT sum(v) FROM t WHERE $__timeFilter(ts)"
    choice = chosen(write("t.sql", ddl), write("d.json", dashboard({"a": panel})))
    session.run(f"{ddl}; {choice.scripts.files()['views.sql']}")
    session.run("INSERT INTO t SELECT now() - INTERVAL number DAY - 43200, '', 1 FROM numbers(9)")
    (view,) = choice.scripts.views
    session.run(f"OPTIMIZE TABLE t FINAL; OPTIMIZE TABLE {view.name} FINAL")
    wide = choice.text(*choice.reads).replace(
        "$__timeFilter(ts)", "ts BETWEEN $__fromTime AND $__toTime"
    )
    wide = wide.replace("$__fromTime", "now() - INTERVAL 30 DAY").replace("$__toTime", "now()")
    assert int(session.ask(wide).rows[0][0]) == 3
    assert int(session.ask(f"SELECT count() FROM {view.name}").rows[0][0]) == 5


def test_one_view_serves_panels_that_differ_a_little(write):
    texts = {
        name: f"SELECT $__timeInterval(ts) AS time, {value} FROM t WHERE $__timeFilter(ts) {rest}"
        for name, value, rest in [
            ("all", "sum(v)", "GROUP BY time"),
            ("by city", "city, max(v)", "GROUP BY time, city"),
            ("one city", "avg(v)", "AND city = '$city' GROUP BY time"),
        ]
    }
    choice = chosen(
        write("t.sql", TABLE), write("d.json", dashboard(texts, [variable("city", "a")]))
    )
    assert (len(choice.reads), len(choice.scripts.views)) == (3, 1)


def test_an_ad_hoc_variable_keeps_its_dashboard_as_it_is(write):
    board = dashboard({"a": QUERY}, [{"name": "filters", "type": "adhoc"}])
    done = export(write("t.sql", TABLE), write("d.json", board))
    assert "ad hoc variable" in done.stdout
    assert Path("out/d.json").read_text() == board


def test_a_later_export_names_the_views_that_it_no_longer_drops_and_keeps_edits(write):
    assert export(write("q.sql", f"{TABLE}; {QUERY}")).returncode == 0
    (name,) = re.findall(r"IF NOT EXISTS (\w+)", Path("out/views.sql").read_text())
    done = export(write("q.sql", f"{TABLE}; {QUERY.replace('sum', 'max')}"))
    assert f"  DROP VIEW IF EXISTS {name};\n" in done.stdout
    edited = write("out/views.sql", Path("out/views.sql").read_text() + "-- mine\n").read_text()
    assert export("q.sql").returncode == 2
    assert Path("out/views.sql").read_text() == edited


def test_plan_takes_the_engine_and_run_refuses_it(write):
    files = write("q.sql", f"{TABLE}; {QUERY}"), write("e.yaml", "deployment: {engine: clickhouse}")
    summary = json.loads(call("plan", *files, "--dialect=clickhouse", "--format=summary").stdout)
    assert summary["cost_per_second"] < summary["baseline_cost_per_second"] / 2
    assert (
        "MaterializedView" in call("plan", *files, "--dialect=clickhouse", "--format=json").stdout
    )
    done = call("compile", *files, "--dialect=clickhouse", "--out=plan.json")
    assert (done.returncode, "export --engine clickhouse" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-series", "5"], "is for --engine prometheus"),
        (["--cluster", "a; b"], "system.clusters"),
        (["--cluster", "a", "--backfill", "snapshot"], "needs --backfill marker"),
        (["--verify", "http://me:hunter2@127.0.0.1"], "CLICKHOUSE_PASSWORD"),
        (["--verify", "http://127.0.0.1/?password=hunter2"], "CLICKHOUSE_PASSWORD"),
    ],
)
def test_a_wrong_flag_writes_nothing(write, flags, cause):
    done = export(write("q.sql", f"{TABLE}; {QUERY}"), *flags)
    assert (done.returncode, cause in done.stderr, "hunter2" in done.stderr) == (2, True, False)
    assert not Path("out").exists()


def test_verify_before_the_views_before_the_backfill_and_after_a_delete(session, write):
    session.run(f"{TABLE}; {ROWS}")
    with serving(session.database) as url:

        def verified(at=NOW):
            done = export(write("q.sql", f"{TABLE}; {QUERY}"), "--verify", url, "--at", at)
            return done.returncode, done.stdout

        status, said = verified()
        assert (status, "Not on the server" in said) == (0, True)
        session.run(Path("out/views.sql").read_text())
        status, said = verified()
        assert (status, "Run backfill.sql" in said) == (1, True)
        session.run(Path("out/backfill.sql").read_text())
        status, said = verified()
        assert (status, "times fewer" in said) == (0, True)
        assert verified(NOW + 10**6)[0] == 1
        session.run("ALTER TABLE t DELETE WHERE v = 5000 SETTINGS mutations_sync = 1")
        assert verified()[0] == 1


def test_stats_measures_rates_and_keys_and_keeps_credentials_to_itself(session, write, monkeypatch):
    session.run(f"{TABLE}; {ROWS}")
    write("q.sql", f"{TABLE}; {QUERY.replace('GROUP', 'AND v < 600 GROUP')}")
    monkeypatch.setenv("CLICKHOUSE_USER", "reader")
    with serving(session.database, f"Basic {b64encode(b'reader:hunter2').decode()}") as url:
        arguments = "stats", "q.sql", "--clickhouse", url, "--at", NOW, "--window", "20m"
        monkeypatch.setenv("CLICKHOUSE_PASSWORD", "hunter3")
        refused = call(*arguments)
        monkeypatch.setenv("CLICKHOUSE_PASSWORD", "hunter2\n")
        done = call(*arguments)
    assert (refused.returncode, "CLICKHOUSE_PASSWORD" in refused.stderr) == (2, True)
    assert "hunter" not in refused.stderr + done.stdout + done.stderr
    assert yaml.safe_load(done.stdout)["sources"]["t"] == {
        "type": "table",
        "rows": 90000,
        "rows_per_second": 1,
        "columns": {"city": {"distinct": 4}, "v": {"distinct": 90000}},
        "expressions": {"v < 600": 2},
    }


@contextmanager
def answering(status, body=b""):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        (thread := Thread(target=server.serve_forever, args=(0.01,))).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
            thread.join()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (302, b"", "Redirects are not followed"),
        (200, b"<html>hunter2</html>", "HTTP interface"),
        (200, b'{"meta": [], "data": [], "exception": "Code: 241. Memory"}', "Code: 241"),
        (200, b'{"meta": [{"name": "a", "type": "UInt8"}], "data": [["x"]]}', "counts"),
    ],
)
def test_an_odd_reply_is_an_error_after_one_request(write, monkeypatch, status, body, cause):
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", "hunter2")
    with answering(status, body) as (url, asked):
        done = call("stats", write("q.sql", f"{TABLE}; {QUERY}"), "--clickhouse", url)
    assert (done.returncode, len(asked)) == (2, 1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


def test_public_files_export_and_each_query_is_accounted_for(real_files, write):
    done = export(real_files / "sql")
    rewritten, queries = map(int, re.search(r"Rewrote (\d+) of (\d+)", done.stdout).groups())
    reasons = re.findall(r"(?m)^Left alone, because .+ \((\d+)\):$", done.stdout)
    assert (done.returncode, rewritten > 0) == (0, True)
    assert rewritten + sum(map(int, reasons)) == queries


def test_a_key_that_the_server_refuses_costs_stats_only_that_key(session, write):
    session.run(f"{TABLE}; {ROWS}")
    newer = TABLE.replace("v UInt32", "v UInt32, added String")
    write("q.sql", f"{newer}; {QUERY}; {QUERY.replace('city', 'added')}")
    with serving(session.database) as url:
        done = call("stats", "q.sql", "--clickhouse", url, "--at", NOW)
    facts = yaml.safe_load(done.stdout)["sources"]["t"]
    assert (facts["rows"], facts["columns"]) == (90000, {"city": {"distinct": 4}})
    assert "cannot measure added in `t`" in done.stderr


def test_without_an_atomic_populate_the_backfill_changes_nothing_and_names_the_way(session, write):
    session.run(f"{TABLE}; {ROWS}; SET materialized_views_populate_atomically = 0")
    assert "older than 26.8" in export(write("q.sql", f"{TABLE}; {QUERY}")).stdout
    session.run(views := Path("out/views.sql").read_text())
    tables = session.ask("SHOW TABLES").rows
    with pytest.raises(RuntimeError, match=r"26\.8 or later.*--backfill marker"):
        session.send(Path("out/backfill.sql").read_text())
    assert session.ask("SHOW TABLES").rows == tables
    assert export("q.sql", "--backfill", "marker").returncode == 0
    assert Path("out/views.sql").read_text() == views


def test_a_macro_is_not_moved_to_where_an_alias_hides_its_column(write):
    panel = "SELECT ts, sum(v) AS n FROM (SELECT $timeSeries AS ts, v FROM t) GROUP BY ts"
    plugin = "vertamedia-clickhouse-datasource"
    board = dashboard({"a": panel}, plugin=plugin, dateTimeColDataType="ts", table="t")
    assert "an alias hides ts" in export(write("t.sql", TABLE), write("d.json", board)).stdout
