"""What a command says and returns when it did less than it might seem to have done."""

import json
import signal
import subprocess
import sys
import time

import pytest

from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.importers.loader import load_document
from planner.ir.target import ErrorKind, Target
from planner.optimizer.pipeline import select_plan
from tests.building import summary
from tests.cli.calling import call

BROKEN = "groups: [{name: g, rules: [{alert: A, expr: 'max(up'}]}]"


@pytest.mark.parametrize("text", [BROKEN, "groups: []"])
@pytest.mark.parametrize(
    "command",
    [
        "plan",
        "plan --format summary",
        "plan --run-until stage0",
        "compile --out plan.json",
        "view --out plan.html",
        "run",
        "run --check",
    ],
)
def test_a_command_with_no_query_to_plan_fails(tmp_path, command, text):
    (tmp_path / "rules.yml").write_text(text)
    done = call(*command.split(), "rules.yml", cwd=tmp_path)
    assert done.returncode == 2
    assert "nothing was planned" in done.stderr
    assert ("never closed" in done.stderr) == (text is BROKEN)
    assert "is optimal" not in done.stdout
    assert not (tmp_path / "plan.json").exists()


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--check --start 60 --end 120", 0, ""),
        ("--check --start 6000 --end 6060", 2, "no value was compared"),
        ("--start 61 --end 62", 2, "no query is due"),
    ],
)
def test_a_run_that_did_nothing_fails(tmp_path, flags, status, said):
    (tmp_path / "w.yml").write_text("queries: [{promql: up, every: 1m, phase: 0s}]")
    (tmp_path / "up.om").write_text("up 1 60\n# EOF\n")
    done = call("run", "w.yml", "--data", "up.om", *flags.split(), cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (status, True)


@pytest.mark.parametrize(("labels", "bounded"), [("ab", False), ("abc", True)])
def test_a_plan_is_called_optimal_only_if_no_candidate_was_left_out(tmp_path, labels, bounded):
    queries = [{"promql": f"sum by ({label}) (x)", "every": "1m"} for label in labels]
    document = {"sources": {"x": {"series": 10**6}}, "queries": queries}
    (tmp_path / "w.json").write_text(json.dumps(document))
    report = call("plan", "w.json", cwd=tmp_path).stdout
    stages = call("plan", "w.json", "--run-until", "stage3", cwd=tmp_path).stdout
    assert ("A cheaper plan may exist" in report) == bounded
    assert ("optimal" in report) == ("optimal" in stages) == (not bounded)
    assert "Prometheus" not in report


def top_k(language, **named):
    queries = {
        "promql": {"promql": "topk(5, sum_over_time(x[10m]))"},
        "sql": {
            "dialect": "duckdb",
            "sql": "SELECT k, count(*) AS n FROM t WHERE ts > now() - INTERVAL 1 HOUR "
            "GROUP BY k ORDER BY n DESC LIMIT 5",
        },
    }
    columns = {"ts": "timestamp", "k": {"type": "text", "distinct": 10**6}}
    sources = {
        "x": {"series": 10**6, "non_negative": True},
        "t": {"type": "table", "time_column": "ts", "rows_per_second": 10**5, "columns": columns},
    }
    query = {"every": "1m", "phase": "0s", "accuracy": {"max_error": 0.02, **named}}
    return load_document({"sources": sources, "queries": [query | queries[language]]})


@pytest.mark.parametrize("language", ["promql", "sql"])
def test_a_top_k_gets_a_sketch_only_where_frequency_is_named(language):
    assert summary(top_k(language))["sketches"] == []
    assert "Heap" in summary(top_k(language, metric="frequency"))["sketches"][0]


def test_a_plan_from_when_frequency_needed_no_name_still_opens(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(Target, "accepts", lambda target, metric: target.metric in (None, metric))
        stored = dump_compiled(compile_plan(select_plan(top_k("promql"))))
    (query,) = load_compiled(stored.encode(), "plan.json").plan.workload.queries
    assert query.target.metric is ErrorKind.FREQUENCY


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_stopped_command_leaves_no_temporary_file(tmp_path, number):
    (tmp_path / "w.yml").write_text("queries: [{promql: vector(1), every: 1s}]")
    (tmp_path / "out").write_text("earlier")
    arguments = "-m planner run w.yml --baseline --start 0 --end 9000000 --out out"
    command = [sys.executable, *arguments.split()]

    def heed():  # The tests may themselves run in the background, or under nohup.
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*")):
            time.sleep(0.02)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "w.yml"]
    assert (tmp_path / "out").read_text() == "earlier"
