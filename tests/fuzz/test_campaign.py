import json
import os
import re
import select
import signal
import subprocess
import sys
import time

import pytest

from fuzz.relations import RELATIONS
from fuzz.strategies.registry import GENERATORS
from planner.optimizer.rules import RULES
from tests.fuzz.campaigns import Desk, finish

NAMING = {"tighter-accuracy": "name_the_case", "no-raw-data": "raise_on_two_queries"}
SMALL = "run --seed 3 --cases 8 --shrink-time 0"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The files of a small campaign on one local worker."""
    desk = Desk(tmp_path_factory.mktemp("local"))
    desk.run(f"{SMALL} --workers 1 --out out", 1, NAMING, CI="")
    return desk.files("out")


def test_the_planner_passes_a_short_campaign_of_every_relation(desk):
    output = desk.run("run --seed 1 --cases 20 --workers 2 --shrink-time 0 --out out", 0)
    summary = desk.summary("out")
    assert summary["findings"] == [], output
    assert summary["cases"] == 20
    assert list(summary["draws"]) == sorted(GENERATORS)
    # Those that seldom apply get cases of their own.
    if idle := [name for name in RELATIONS if not summary["relations"][name]["holds"]]:
        desk.run(f"run --cases 40 --workers 2 --relations {','.join(idle)} --out idle", 0)
        assert [name for name in idle if not desk.summary("idle")["relations"][name]["holds"]] == []
    assert summary["checks"] == sum(sum(each.values()) for each in summary["relations"].values())
    assert list(summary["rules"]) == [rule.name for rule in RULES.values()]
    panes = summary["rules"]["tumbling_panes"]
    assert 0 < panes["selected"] <= panes["fired"] <= 20
    row = f"| `tumbling_panes` | {panes['fired']} | {panes['selected']} |"
    assert row in desk.files("out")["summary.md"]


def test_no_case_repeats_and_a_campaign_goes_on_after_a_finding(local):
    summary = json.loads(local["summary.json"])
    assert len({each["reason"] for each in summary["inconclusive"]}) == summary["cases"] == 8
    (finding,) = summary["findings"]
    assert finding["path"] == "findings/001-no-raw-data"
    assert finding["cases"] == summary["relations"]["no-raw-data"]["crashed"] > 1


def test_neither_workers_nor_the_callers_pytest_change_a_campaign(desk, local):
    (desk.root / "conftest.py").write_text("raise SystemExit('conftest.py was read')")
    (desk.root / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag\n")
    hostile = {"CI": "true", "PYTEST_ADDOPTS": "-k nothing", "PYTEST_PLUGINS": "no_such_plugin"}
    desk.run(f"{SMALL} --workers 2 --out out", 1, NAMING, **hostile)
    assert desk.files("out") == local
    assert {p.name for p in desk.root.iterdir()} == {"conftest.py", "pytest.ini", "site", "out"}


def test_a_socket_gateway_gives_the_local_campaign(desk, local, tmp_path_factory):
    far = Desk(tmp_path_factory.mktemp("far"))
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"],
        cwd=far.root,
        env=far.environment(NAMING),
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as server:
        try:
            port = re.search(r"'127.0.0.1', (\d+)", server.stdout.readline())[1]
            # Only the server has the planted checks, so equal results must have come from it.
            where = f"--tx socket=127.0.0.1:{port} --relations {','.join(NAMING)}"
            desk.run(f"{SMALL} {where} --out out", 1)
        finally:
            server.kill()
    assert desk.files("out") == local


def test_merged_shards_give_the_unsharded_campaign(desk, local):
    for shard in (1, 2):
        desk.run(f"{SMALL} --workers 1 --shard {shard}/2 --out {shard}", 1, NAMING)
        assert desk.summary(str(shard))["cases"] == 4
    assert "only 1 of the campaign's 2 shards" in desk.run("merge 2 --out half", 1)
    desk.run("merge half 1 --out out", 1)
    assert desk.files("out") == local

    assert "its cases are also in 2" in desk.run("merge 2 half --out twice", 2)
    assert "already holds a campaign" in desk.run("merge 1 --out out", 2)
    assert desk.files("out") == local
    (desk.root / "2/summary.json").write_text(json.dumps(desk.summary("2") | {"seed": 4}))
    assert "in its seed (4, not 3)" in desk.run("merge 1 2 --out mixed", 2)


def test_a_lost_workers_case_is_run_again_and_is_a_finding_if_it_ends_another(desk):
    output = desk.run(
        f"{SMALL} --workers 1 --out out", 1, {"tighter-accuracy": "end_the_worker_twice"}
    )
    assert output.count("lost worker") == 2
    summary = desk.summary("out")
    assert [(each["kind"], each["first_case"]) for each in summary["findings"]] == [("died", 1)]
    assert summary["relations"]["tighter-accuracy"]["holds"] == 7


def test_a_hang_is_a_hang_though_its_stack_dump_crashes(desk):
    arguments = "run --cases 1 --workers 1 --shrink-time 0 --out out"
    desk.run(arguments, 1, {"tighter-accuracy": "crash_while_printing_stacks"})
    assert [finding["kind"] for finding in desk.summary("out")["findings"]] == ["hung"]


def test_a_hang_and_a_death_are_findings_and_the_other_cases_run(desk):
    arguments = "run --cases 4 --workers 1 --case-timeout 1s --shrink-time 0 --out out"
    desk.run(arguments, 1, {"tighter-accuracy": "hang_then_die"})
    summary, files = desk.summary("out"), desk.files("out")
    counts = {"holds": 2, "violated": 0, "inconclusive": 0, "crashed": 2}
    assert summary["relations"] == {"tighter-accuracy": counts}
    assert [(f["kind"], f["first_case"]) for f in summary["findings"]] == [("hung", 1), ("died", 2)]
    for finding in summary["findings"]:
        assert "in hang_then_die" in files[f"{finding['path']}/report.md"]
        assert json.loads(files[f"{finding['path']}/case.json"])["workload"]["queries"]


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGHUP)],
)
def test_an_interrupted_campaign_leaves_a_summary_and_nothing_else(desk, send, number):
    (scratch := desk.root / "scratch").mkdir()
    arguments = "run --time-budget 1h --workers 1 --shrink-time 0 --out out"
    with desk.start(
        arguments, {"tighter-accuracy": "fail_then_wait"}, TMPDIR=str(scratch)
    ) as process:
        while not (desk.root / "waiting").exists() and process.poll() is None:
            time.sleep(0.05)
        send(process.pid, number)
        assert "Traceback" not in finish(process, 130)
    summary = desk.summary("out")
    assert (summary["ending"], summary["cases"], len(summary["findings"])) == ("interrupted", 1, 1)
    for pid in (desk.root / "waiting").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    assert not list(scratch.iterdir())


def test_a_campaign_that_checked_nothing_does_not_pass(desk):
    assert "no check reached a verdict" in desk.run("run --cases 1 --shard 2/2 --workers 1", 2)


def test_a_seed_workloads_queries_are_mixed_in(desk):
    rules = "groups: [{name: g, rules: [{record: r, expr: 'max(mine_alone)'}]}]"
    (desk.root / "rules.yml").write_text(rules)
    arguments = "run --cases 8 --workers 1 --seed-workload rules.yml"
    desk.run(arguments, 2, {"tighter-accuracy": "name_the_queries"})
    assert "max(mine_alone)" in str(desk.summary("campaigns/001")["inconclusive"])


def test_engines_are_in_the_summary_and_end_with_a_killed_checker(desk):
    (scratch := desk.root / "scratch").mkdir()
    os.mkfifo(desk.root / "alive")
    reader = os.open(desk.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    arguments = "run --cases 2 --workers 1 --focus workloads --shrink-time 0 --out out"
    output = desk.run(
        arguments, 1, {"tighter-accuracy": "ask_engines_then_die"}, TMPDIR=str(scratch)
    )
    assert "Compared 4 results, 75% of them not empty." in output
    assert "Engines that ran: Present (1 check)." in output
    assert "Engines that were absent: Absent (it is not on PATH)." in output
    assert not list(scratch.iterdir())
    with os.fdopen(reader, "rb") as pipe:
        assert select.select([pipe], [], [], 60)[0]  # It ends when its last writer does.
