"""A query on a table that no file declares is bound when the table's data is given."""

import json

import pytest

from planner.cli.application import application
from planner.errors import InputError

ROWS = "ts,n,gap,name\n2024-01-01 00:00:00,5,,Åse\n2024-01-01 00:00:30,-7,2,Bo\n"


@pytest.fixture
def planner(tmp_path, capsys):
    (tmp_path / "t.csv").write_text(ROWS, "utf-8")

    def planner(*arguments):
        application(["run", "compile"])(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    return planner


def run(planner, folder, source):
    printed = planner("run", source, "--data", folder / "t.csv", "--dialect", "clickhouse")
    return [list(row.values()) for row in json.loads(printed.out)["result"]], printed.err


def written(folder, text):
    (folder / "q.sql").write_text(text, "utf-8")
    return folder / "q.sql"


def test_the_types_of_the_data_decide_the_answer(planner, tmp_path):
    """An integer wraps and rounds away from zero, and only a column with a NULL is Nullable."""
    text = """SELECT min(round(n, -1)), max(round(n, -1)), max(now() - ts), sumIf(n, n > 9),
        sumIf(gap, n > 9), max(length(name)) FROM t WHERE ts > now() - 60"""
    assert run(planner, tmp_path, written(tmp_path, text))[0] == [[-10, 10, 30, 0, None, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELECT sum(nme) FROM t", "no column nme; did you mean name"),
        ("SELECT sum(name) FROM t", r"`sum` at line 1, column 8 .* given \(String\)"),
    ],
)
def test_what_the_data_rules_out_is_refused_before_anything_runs(planner, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        run(planner, tmp_path, written(tmp_path, text))


def test_a_stored_plan_is_made_again_for_the_data(planner, tmp_path):
    query, plan = written(tmp_path, "SELECT sumIf(gap, n > 9) FROM t"), tmp_path / "plan.json"
    planner("compile", query, "--dialect", "clickhouse", "--out", plan)
    rows, warnings = run(planner, tmp_path, plan)
    assert rows == [[None]]
    assert "made again" in warnings


def test_a_call_whose_types_cannot_be_assumed_waits_for_the_data(planner, tmp_path):
    text = "SELECT max(addDays(ts, n * 2)), arrayReduce('min', groupArray(n)) FROM t"
    assert run(planner, tmp_path, written(tmp_path, text))[0] == [["2024-01-11T00:00:00Z", -7]]


@pytest.mark.parametrize("source", ["t", "t JOIN t AS u USING n"])
def test_a_stored_nan_fails_where_clickhouse_would_pass_it_over(planner, tmp_path, source):
    (tmp_path / "t.csv").write_text("ts,n,v\n2024-01-01,1,1.5\n2024-01-01,2,nan\n", "utf-8")
    query = written(tmp_path, f"SELECT max(t.v) FROM {source} WHERE t.ts <= now()")
    printed = planner("run", query, "--data", tmp_path / "t.csv", "--dialect", "clickhouse")
    assert "a stored NaN" in json.loads(printed.out)["error"]
