"""`planner run`, as a user would call it."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from planner.cli.application import application
from planner.compile.stored import dump_compiled
from planner.errors import InputError
from planner.frontend.promql import lowering
from planner.importers import load_workload
from planner.optimizer import pipeline
from planner.runtime.kernels import panes
from tests.cli.calling import call
from tests.runtime.running import compiled, lines, output

EARLY = 'm{z="b"} 2 10\nm{z="a"} 1 10\nm{z="a"} 3 20\n'
LATE = 'm{z="a"} 0.0000001 30\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"early": EARLY, "late": LATE, "all": EARLY + LATE, "none": ""}.items():
        (tmp_path / f"{name}.om").write_text(text + "# EOF\n", "utf-8")
    return tmp_path


@pytest.fixture
def write(folder):
    def workload(*queries, **rest):
        listed = [{"promql": each} if isinstance(each, str) else each for each in queries]
        document = {"defaults": {"every": "10s"}, "queries": listed, **rest}
        (folder / "w.yaml").write_text(json.dumps(document), "utf-8")

    return workload


@pytest.mark.parametrize("flag", ["", "--baseline"])
def test_every_shape_of_answer(write, flag):
    ranged = {"range": {"span": "10s", "step": "10s"}}
    write(
        "m",
        "sort_desc(-m)",
        {"promql": "sum(m)", **ranged},
        "m[15s]",
        "0 / 0",
        {"promql": "time()", **ranged},
        '"é"',
    )
    a, b = {"__name__": "m", "z": "a"}, {"__name__": "m", "z": "b"}
    shapes = [
        ("vector", [{"metric": a, "value": [20.5, "3"]}, {"metric": b, "value": [20.5, "2"]}]),
        (
            "vector",
            [
                {"metric": {"z": "b"}, "value": [20.5, "-2"]},
                {"metric": {"z": "a"}, "value": [20.5, "-3"]},
            ],
        ),
        ("matrix", [{"metric": {}, "values": [[10, "3"], [20, "5"]]}]),
        (
            "matrix",
            [{"metric": a, "values": [[10, "1"], [20, "3"]]}, {"metric": b, "values": [[10, "2"]]}],
        ),
        ("scalar", [20.5, "NaN"]),
        ("matrix", [{"metric": {}, "values": [[10, "10"], [20, "20"]]}]),
        ("string", [20.5, "é"]),
    ]
    assert lines(f"w.yaml --data all.om --start 20.5 --end 21 {flag}") == [
        {"query": f"q{number}", "time": 20.5, "resultType": kind, "result": result}
        for number, (kind, result) in enumerate(shapes, 1)
    ]


def test_an_error_is_an_answer(write):
    write("m + on() m")
    done = call("run", "w.yaml", "--data", "all.om", "--start", "0", "--end", "10")
    empty, failed = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, empty["result"]) == (0, [])
    assert "many-to-many" in failed.pop("error")
    assert failed == {"query": "q1", "time": 10, "status": "error", "errorType": "execution"}
    assert done.stderr == "warning: q1 gave an error in 1 of its evaluations\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "--data all.om",
        "--data late.om --data none.om --data early.om --end 30",
        "--data all.om --start 1970-01-01t00:00:10.000z --end 1970-01-01T01:00:30+01:00",
    ],
)
def test_ways_to_give_the_same_data_and_period(write, arguments):
    write('m{z="a"}', deployment={"raw_retained": False})
    values = [line["result"][0]["value"] for line in lines(f"w.yaml {arguments}")]
    assert values == [[10, "1"], [20, "3"], [30, "1e-07"]]


def test_the_baseline_answers_a_query_that_has_no_plan(write):
    write("quantile_over_time(0.5, m[1m])", deployment={"raw_retained": False})
    assert call("run", "w.yaml", "--data", "all.om").returncode == 1
    assert lines("w.yaml --data all.om --baseline")[1]["result"][0]["value"] == [20, "2"]


def test_a_compiled_plan_is_neither_lowered_nor_planned(write, folder, monkeypatch):
    write("sum(sum_over_time(m[20s]))", deployment={"raw_retained": False})
    plan = compiled(load_workload([folder / "w.yaml"]))
    (folder / "plan.json").write_text(dump_compiled(plan), "utf-8")

    def forbidden(*arguments, **keywords):
        raise AssertionError("lowered or planned")

    monkeypatch.setattr(lowering, "parse", forbidden)
    monkeypatch.setattr(pipeline, "hash_cons", forbidden)
    monkeypatch.setattr(pipeline.Planner, "run", forbidden)
    with pytest.raises(AssertionError, match="lowered or planned"):
        output("w.yaml --data early.om")
    assert output("plan.json --data early.om --out answers") == ""
    answers = map(json.loads, (folder / "answers").read_text("utf-8").splitlines())
    assert [each["result"][0]["value"] for each in answers] == [[10, "3"], [20, "6"]]
    for extra, message in (("w.yaml", "runs alone"), ("--disable-rule kll", "already planned")):
        with pytest.raises(InputError, match=message):
            output(f"plan.json {extra}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data all.om --data late.om", r"late.om: duplicate sample: .* at 30 is also in all.om"),
        ("--data missing.om", "missing.om: cannot be read"),
        ("--data none.om", "Give --start and --end"),
        ("--data all.om --start noon", "--start: cannot read 'noon'"),
        ("--data all.om --end 2024-01-31T12:00:00", "with its zone"),
        ("--data all.om --start 1700000000000", "seconds, not milliseconds"),
        ("--data all.om --start nan", "out of range"),
        ("--data all.om --start 31", "ends at 30, before it starts at 31"),
        ("--data missing.om --start 0 --end 1700000000", "170,000,001 evaluations"),
        ("--data all.om --out ./all.om", "would overwrite this input"),
        ("--baseline --check", "Drop --baseline"),
    ],
)
def test_bad_input(write, arguments, message):
    write("m")
    with pytest.raises(InputError, match=message):
        output(f"w.yaml {arguments}")


def test_dashboard_variables_must_be_bound_or_all(folder):
    def dashboard(value):
        variable = {"name": "z", "type": "query", "includeAll": True, "current": {"value": value}}
        target = {"refId": "A", "expr": 'count(m{z=~"$z"})', "instant": True}
        panel = {"id": 1, "type": "stat", "targets": [target]}
        document = {"uid": "d", "templating": {"list": [variable]}, "panels": [panel]}
        (folder / "d.json").write_text(json.dumps(document), "utf-8")

    def count(file):
        return lines(f"{file} --data all.om")[0]["result"][0]["value"][1]

    dashboard("$__all")
    assert count("d.json") == "2"
    dashboard("a")
    with pytest.raises(InputError, match=r"no value for \$z.*variables: \{z: VALUE\}"):
        count("d.json")
    (folder / "w.yaml").write_text("include: [{path: d.json, variables: {z: b}}]", "utf-8")
    assert count("w.yaml") == "1"


def test_generated_data_is_announced_and_follows_its_seed(write):
    write("sum(m)")
    done = call("run", "w.yaml", "--start", "100", "--end", "120")
    assert "generated" in done.stderr.lower()
    assert [json.loads(line)["time"] for line in done.stdout.splitlines()] == [100, 110, 120]
    assert output("w.yaml --seed 1") == output("w.yaml --seed 1") != output("w.yaml --seed 2")
    assert lines("w.yaml --start 5")[0]["time"] == 5
    assert 990 < lines("w.yaml --end 1000")[-1]["time"] <= 1000


def test_check_exits_1_when_the_plan_is_wrong(write, monkeypatch):
    write("sum_over_time(m[30s])", deployment={"raw_retained": False})
    assert "q1" in output("w.yaml --data all.om --check")
    merge = panes.merge

    def without_the_oldest_pane(operator, held, frame):
        window = replace(operator.window, length=operator.window.length - frame.layout.step)
        return merge(replace(operator, window=window), held, frame)

    monkeypatch.setattr(panes, "merge", without_the_oldest_pane)
    assert (
        CliRunner()
        .invoke(application(), "run w.yaml --data all.om --check", catch_exceptions=False)
        .exit_code
        == 1
    )


def test_a_reader_that_goes_away_ends_the_run_quietly(write):
    write("time()")
    arguments = ["run", "w.yaml", "--data", "all.om", "--start", "0", "--end", "9000000"]
    with subprocess.Popen(
        [sys.executable, "-m", "planner", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert json.loads(process.stdout.readline())["time"] == 0
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
