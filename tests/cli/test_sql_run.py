"""What a person is told of a SQL query: where it is, and which limit it passed."""

from pathlib import Path

import pytest

from planner.runtime.tables import database
from tests.cli.calling import call

RECENT = "FROM t WHERE ts > now() - INTERVAL 5 MINUTE"
SCRIPT = f"""CREATE TABLE t (ts timestamp, v double, s text);

SELECT sum(v) {RECENT};
SELECT 2 * sum(v) {RECENT};
SELECT sum(CAST(s AS integer)) FROM t;
SELECT nothing FROM t;
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("q.sql").write_text(SCRIPT)
    Path("t.csv").write_text("ts,v,s\n2024-01-01 00:00:00,1,x\n")


def said(arguments):
    result = call(*arguments.split(), "--dialect", "duckdb")
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ("plan q.sql", [3, 4, 5, 6]),
        ("run q.sql --data t.csv", [5, 6]),
        ("run q.sql --data t.csv --check", [3, 4, 5, 6]),
        ("compile q.sql --out plan.json", [6]),
    ],
)
def test_a_query_with_no_name_is_never_shown_without_its_line(arguments, lines):
    shown = [line for line in said(arguments).splitlines() if "query~" in line and "{" not in line]
    assert all(line.count("query~") == line.count("q.sql:") for line in shown)
    assert [n for n in range(9) if any(f"q.sql:{n}" in line for line in shown)] == lines


def test_nor_is_one_that_has_no_plan_or_is_on_a_page():
    Path("w.yaml").write_text("include: q.sql\ndeployment: {raw_retained: false}")
    assert "(q.sql:5): " in said("run w.yaml")
    said("view q.sql --out page.html")
    assert ">q.sql:4</a>" in Path("page.html").read_text()


def test_the_cost_change_table_finds_its_line():
    Path("corpus").mkdir()
    call("init", "q.sql", "--dialect", "duckdb")
    Path("snapshots").rename("before")
    Path("q.sql").write_text("-- A new first line.\n" + SCRIPT.replace("2 * sum", "2 * median"))
    for name in ("corpus", ".github", "conftest.py", "pytest.ini"):
        if Path(name).exists():
            Path(name).rename(f"old-{name}")
    call("init", "q.sql", "--dialect", "duckdb")
    (row,) = (line for line in call("diff", "before").stdout.splitlines() if "median" in line)
    assert "q.sql:5" in row


@pytest.mark.parametrize(
    ("sql", "flags", "cause"),
    [
        (
            "SELECT max(a.i * b.j % 7) FROM range(9000000) a(i), range(9000000) b(j)",
            "--sql-time 200ms",
            "runs past the time limit of 200ms",
        ),
        (
            "SELECT count(DISTINCT i) FROM range(9000000000) a(i)",
            "--sql-memory 0.05",
            "needs more than the memory limit of 0.05 GB",
        ),
        ("SELECT i, i FROM range(51) a(i)", "", "has an answer of more than"),
    ],
    ids=["time", "memory", "cells"],
)
@pytest.mark.parametrize("mode", ["", "--check"])
def test_a_query_past_a_limit_ends_the_run(monkeypatch, sql, flags, cause, mode):
    monkeypatch.setattr(database, "MAX_CELLS", 100)
    Path("q.sql").write_text(f"SELECT 1;\n-- name: big\n{sql};")
    result = call("run", "q.sql", "--dialect", "duckdb", *f"{flags} {mode}".split())
    assert result.returncode == 2
    assert f"error: q.sql:3: query q.sql#big {cause}" in result.stderr
