"""Splitting, shapes, processes and the time limit. Costs are held to one memo of everything."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from math import inf
from pathlib import Path

import pytest

from planner import Planner, load_workload, plan_cost, validate_plan
from planner.compile.split import compile_plan
from planner.documents.physical import stage2
from planner.documents.summary import summarize
from planner.optimizer import budget
from planner.optimizer.parts import rounds
from planner.optimizer.parts.renaming import shaped
from planner.optimizer.parts.split import split
from planner.optimizer.physical.space import logical_rejection, placement_rejection
from planner.optimizer.rules.rule import Rule
from planner.optimizer.selection.program import Program
from planner.report.overview import outcome
from scripts.benchmarks import workloads
from tests.building import CORPUS, NO_RAW, case_name, command, workload

IDLE = Rule("idle", "pass2", "Offers nothing.", lambda memo: ())
UNSPLIT = Planner([*Planner().rules, IDLE], time_limit=inf)
QUICK = Planner(time_limit=inf)
SLOW = {"sample_interval": "15s"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def apart(*texts):
    """Each in a rule group of its own."""
    return [{"promql": text, "group": f"g{n}"} for n, text in enumerate(texts)]


def ids(loaded):
    return [[query.id for query in part.workload.queries] for part in split(loaded)]


def shapes(loaded):
    return len({shaped(part, rename=True).key for part in split(loaded)})


@pytest.mark.parametrize(
    ("queries", "phase", "parts"),
    [
        (["x", "y", "x + z", "z"], None, [["q1", "q3", "q4"], ["q2"]]),
        (["x or vector(0)", "y or vector(0)"], None, [["q1"], ["q2"]]),
        (["x", {"promql": "x", "datasource": "eu"}], None, [["q1"], ["q2"]]),
        (['{job="a"}', '{job="a"} > 1', 'x{job="a"}'], None, [["q1", "q2"], ["q3"]]),
        (apart('x{a="1"}', 'x{a="2"}'), None, [["q1"], ["q2"]]),
        (apart('x{a="1"}', 'x{a="2"}'), "0s", [["q1", "q2"]]),
        (apart('rate(x{a="1"}[1d])', 'x{a="2"}'), None, [["q1", "q2"]]),
        (apart('max_over_time(x{a="1"}[5m:1m])', 'x{a="2"}[5m:1m]'), None, [["q1", "q2"]]),
        (apart('x{a="1",b="1"} + x{a="1",b="2"}', 'x{a="1"}'), None, [["q1", "q2"]]),
        (apart('x{a="1",b="1"} + x{a="1",b="2"}', 'x{a="2"}'), None, [["q1"], ["q2"]]),
    ],
)
def test_queries_are_together_only_where_they_could_share(queries, phase, parts):
    assert ids(workload(*queries, phase=phase, source=SLOW)) == parts


def test_a_crowded_metric_splits_by_selection_and_says_what_that_leaves_out():
    texts = [f'rate(x{{a="{n}"}}[1d])' for n in (*range(7), 0)]
    loaded = workload(*apart(*texts), phase=None, source=SLOW)
    assert ids(loaded) == [["q1", "q8"], *([f"q{n}"] for n in range(2, 8))]
    assert [hit.rule for hit in QUICK.plan(loaded).bounds_hit] == ["ragged_edges"]


def test_a_join_holds_its_tables_together():
    table = {"type": "table", "time_column": "ts", "columns": {"ts": "timestamp", "k": "text"}}
    texts = ("a", "b", "c", "a JOIN b USING (k)")
    queries = [{"sql": f"SELECT count(*) FROM {text}", "dialect": "duckdb"} for text in texts]
    parts = ids(workload(*queries, sources=dict.fromkeys("abc", table)))
    assert ["q3"] in parts
    assert all(len(part) == 1 or "q4" in part for part in parts)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ('sum(rate(x{a="1"}[5m])) > 3', 'sum(rate(y{a="2"}[5m])) > 9', True),
        ('x{a=~"p.*"}', 'y{a=~"q.+"}', True),
        ('x{a="1"} / x{a="1"}', 'y{a="1"} / y{a="2"}', False),
        ('x{a=""}', 'y{a="1"}', False),
        ('x{a=~"1|2"}', 'y{a=~"1|2|3"}', False),
        ('x{a=~"5.."} + x{a="500"}', 'y{a=~"5.."} + y{a="400"}', False),
        ("x > 0", "y > -0", False),
        ("x > 1", "y > -1", False),
        ("topk(1, x)", "topk(9, y)", False),
        ("x", "large", False),
        ('measured{a="1"}', 'measured{a="2"}', False),
        ('measured{a="2"}', 'measured{a="3"}', True),
    ],
)
def test_parts_have_one_shape_only_if_names_are_all_that_differs(first, second, same):
    sources = {"large": {"series": 5}, "measured": {"selectors": {'{a="1"}': 3}}}
    sources = {name: facts for name, facts in sources.items() if name in second}
    loaded = workload(*apart(first, second), phase=None, source=SLOW, sources=sources)
    assert (len(split(loaded)), shapes(loaded)) == (2, 1 if same else 2)
    assert QUICK.plan(loaded).cost == pytest.approx(UNSPLIT.plan(loaded).cost, rel=1e-9)


def test_readers_of_a_recorded_metric_get_the_facts_of_their_own_rule(tmp_path):
    rules = [
        {"record": "r", "expr": "sum by (pod) (x)", "labels": {"team": "a"}},
        {"record": "r", "expr": "sum(y)", "labels": {"team": "b"}},
        {"record": "r", "expr": "sum(z)", "labels": {"team": "c"}},
        *({"alert": team, "expr": f'r{{team="{team}"}} > 1'} for team in "abcd"),
    ]
    groups = [{"name": f"g{n}", "rules": [rule]} for n, rule in enumerate(rules)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": groups}))
    loaded = load_workload(tmp_path)
    a, b, c, _ = (shaped(part, rename=True).key for part in split(loaded)[3:])
    assert a != b == c
    assert QUICK.plan(loaded).cost == pytest.approx(UNSPLIT.plan(loaded).cost, rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_splitting_loses_nothing_on_drawn_workloads(seed):
    draw = random.Random(seed)
    matchers = ["", 'a="1"', 'a="2"', 'a="1",b="1"', 'a="1",b!="1"', 'a=~"1|2"', 'a=~"1.*"']
    forms = ["{} > 5", "sum by (b) (rate({}[5m]))", "max(max_over_time({}[2m]))", "avg({})"]
    queries = [
        {
            "promql": draw.choice(forms).format(f"{draw.choice('xxy')}{{{draw.choice(matchers)}}}"),
            "group": draw.choice("abcde"),
            **draw.choice([{}, {}, {}, {"phase": "0s"}, {"every": "30s"}]),
        }
        for _ in range(7)
    ]
    loaded = workload(*queries, phase=None, source=SLOW, deployment=NO_RAW if seed % 3 else None)
    best = UNSPLIT.run_stages(loaded).cost
    assert QUICK.plan(loaded).cost == pytest.approx(best, rel=1e-7)
    assert QUICK.run_stages(loaded).cost == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("path", CORPUS[::5], ids=case_name)
def test_both_ways_give_one_summary(path):
    loaded = load_workload(path)
    quick, whole = summarize(QUICK.run(loaded)), summarize(QUICK.run_stages(loaded))
    assert quick["cost_per_second"] == pytest.approx(whole["cost_per_second"], rel=1e-7)
    for key in ("status", "sketches", "node_count"):
        assert quick[key] == whole[key]
    assert [q["reason"] for q in quick["queries"]] == [q["reason"] for q in whole["queries"]]


@pytest.mark.parametrize("path", CORPUS[::12], ids=case_name)
def test_shortcuts_give_the_edges_that_the_rejections_do(path):
    space = QUICK.run_stages(load_workload(path), "stage2").space
    listed = stage2(space, None)["physical_candidates"]
    for (number, inputs), entry in zip(space.producers.items(), listed, strict=True):
        consumer = space.candidates[number]
        for position, operand in enumerate(entry["inputs"]):
            numbers = [int(edge["producer"][1:]) - 1 for edge in operand["edges"]]
            verdicts = [
                logical_rejection(consumer, position, producer)
                or placement_rejection(consumer, producer)
                for producer in map(space.candidates.__getitem__, numbers)
            ]
            assert [edge["rejection"] for edge in operand["edges"]] == verdicts
            admitted = [n for n, verdict in zip(numbers, verdicts, strict=True) if not verdict]
            assert list(inputs[position]) == admitted


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    workloads.rules(folder, 120)
    return folder


@pytest.fixture(scope="module")
def best(folder):
    return QUICK.plan(load_workload(folder))


@pytest.fixture
def planned_shapes(monkeypatch):
    calls, plan_shape = [], rounds.plan_shape

    def counted(shape, *arguments, **options):
        calls.append(options["draft"])
        return plan_shape(shape, *arguments, **options)

    monkeypatch.setattr(rounds, "plan_shape", counted)
    return calls


@pytest.mark.parametrize("one_metric", [True, False])
def test_more_slos_are_no_more_shapes(tmp_path, one_metric):
    found = []
    for count in (14, 28):
        workloads.slos(tmp_path, count, one_metric=one_metric)
        found.append(shapes(load_workload(tmp_path)))
    assert found[0] == found[1] < 20


def test_a_library_call_starts_no_process(folder, monkeypatch):
    monkeypatch.delattr(os, "fork")
    assert Planner(rules=()).plan(load_workload(folder)).cost > 0


@on_linux
def test_neither_processes_nor_the_hash_seed_move_a_plan(folder, best):
    script = (
        "import json, sys, planner; from planner.documents.summary import summarize;"
        "loaded = planner.load_workload(sys.argv[1]);"
        "run = planner.Planner(processes=3, time_limit=1e6).run(loaded);"
        "print(json.dumps(summarize(run)))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", script, folder], env=environment)
    assert json.loads(output) == summarize(best)


def _running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@on_linux
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_workers_end_with_their_parent(stop):
    script = (
        "import os, time; from planner.optimizer.parts.workers import in_processes;"
        "from planner.optimizer.budget import UNLIMITED;"
        "job = lambda n: (os.write(1, b'%d\\n' % os.getpid()), time.sleep(100));"
        "list(in_processes(job, 2, 2, UNLIMITED))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [sys.executable, "-c", script], **pipes, preexec_fn=as_in_a_terminal
    ) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.send_signal(getattr(signal, stop))
        parent.wait(60)
        deadline = time.monotonic() + 60
        while any(map(_running, workers)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not any(map(_running, workers))


def test_with_no_time_a_large_workload_gets_its_baseline(folder, best):
    result = command("plan", folder, "--time-limit", "1ms", "--format", "summary")
    hurried = json.loads(result.stdout)
    assert (result.returncode, hurried["status"]) == (0, "feasible")
    assert hurried["lower_bound"] <= best.cost < hurried["cost_per_second"]
    assert hurried["cost_per_second"] <= best.baseline_cost * (1 + 1e-9)


def test_whole_stages_that_run_out_of_time_claim_no_optimum(folder, best):
    hurried = summarize(Planner(time_limit=0).run_stages(load_workload(folder)))
    assert hurried["status"] == "feasible"
    assert hurried["lower_bound"] <= best.cost < hurried["cost_per_second"]


def test_without_raw_data_there_is_no_baseline_so_planning_goes_on():
    texts = (f"sum(rate(x{n}[{n}m])) > 1" for n in range(1, 45))
    run = Planner(time_limit=0).plan(workload(*texts, deployment=NO_RAW))
    assert validate_plan(run.plan) == []


def on_a_clock_of_jobs(monkeypatch, seconds, pace):
    """Each job takes a second, and the planner takes each expression to need `pace` seconds."""
    clock, plan_shape, plan = [0.0], rounds.plan_shape, rounds.Rounds.plan

    def timed(shape, rules, _, **options):
        clock[0] += 1
        return plan_shape(shape, rules, budget.UNLIMITED, **options | {"patience": inf})

    def paced(self, loaded, baselines, known, **_):
        size = sum(rounds.Jobs(loaded.queries, baselines).sizes.values())
        times = {"seconds_for_baselines": pace * size / rounds.BASELINES_PER_PLAN}
        limited = replace(self, budget=budget.Budget(seconds))
        with monkeypatch.context() as patch:
            patch.setattr(budget, "monotonic", lambda: clock[0])
            patch.setattr(rounds, "monotonic", lambda: clock[0])
            return plan(limited, loaded, baselines, known, **times, least_seconds=0)

    monkeypatch.setattr(rounds, "plan_shape", timed)
    monkeypatch.setattr(rounds.Rounds, "plan", paced)


def test_every_part_is_drafted_before_any_is_proven(folder, best, planned_shapes, monkeypatch):
    loaded = load_workload(folder)
    seconds = shapes(loaded) + 5
    on_a_clock_of_jobs(monkeypatch, seconds, pace=seconds / 400)
    hurried = summarize(Planner().run(loaded))
    assert planned_shapes == [True] * (seconds - 5) + [False] * 5
    assert hurried["status"] == "feasible"
    assert 0 < hurried["lower_bound"] < best.cost <= hurried["cost_per_second"] < 1.05 * best.cost


def test_a_part_too_large_for_the_time_is_planned_in_pieces(planned_shapes, monkeypatch):
    texts = (f'sum(rate(x{{a="{n % 3}"}}[1h])) > {n}' for n in range(60))
    loaded = workload(*texts, source=SLOW)
    best = UNSPLIT.run_stages(loaded)
    on_a_clock_of_jobs(monkeypatch, 100, pace=2)
    run = Planner().plan(loaded)
    assert len(split(loaded)) == 1 < len(planned_shapes)
    assert not run.outcome.selected.found.optimal
    assert best.cost * (1 - 1e-9) <= run.cost == plan_cost(run.plan) < run.baseline_cost / 10
    assert compile_plan(run.plan)


def test_copies_of_a_dashboard_get_one_draft_where_time_allows_no_more(
    tmp_path, planned_shapes, monkeypatch
):
    texts = [f'sum(rate(x{{pod="$pod"}}[{minutes}m])) > 1' for minutes in range(5, 15)]
    for copy in range(6):
        dashboard = {
            "uid": f"d{copy}",
            "schemaVersion": 39,
            "refresh": "10s",
            "time": {"from": "now-24h", "to": "now"},
            "templating": {"list": [{"name": "pod", "type": "query", "current": {"value": "a"}}]},
            "panels": [
                {"id": n, "type": "timeseries", "targets": [{"refId": "A", "expr": text}]}
                for n, text in enumerate(texts, 1)
            ],
        }
        (tmp_path / f"d{copy}.json").write_text(json.dumps(dashboard))
    loaded = load_workload(tmp_path)
    on_a_clock_of_jobs(monkeypatch, 1, pace=1)
    run = Planner().plan(loaded)
    assert (len(split(loaded)), planned_shapes) == (1, [True])
    assert summarize(run)["cut_short"] == {"drafted": 60}
    assert "60 only drafted and 0 still at the baseline" in outcome(summarize(run))
    assert run.cost == plan_cost(run.plan) < run.baseline_cost / 2


def test_a_metric_with_many_windows_gets_fewer_offers_and_says_so():
    def bounded(count):
        texts = (f"sum(rate(x[{hours**2}h]))" for hours in range(1, count + 1))
        run = QUICK.plan(workload(*texts, source=SLOW, phase=None))
        return {hit.rule for hit in run.bounds_hit}

    assert (bounded(12), bounded(13)) == (set(), {"kept_steps", "ragged_edges"})


def test_counted_work_ends_a_search_alike_every_time():
    loaded = workload("rate(x[5m])", "rate(x[1h])", "sum(rate(x[10m]))")
    first, second = (summarize(replace(QUICK, work_limit=1).run(loaded)) for _ in range(2))
    assert first == second
    assert first["status"] == "feasible"
    assert first["lower_bound"] <= QUICK.plan(loaded).cost <= first["cost_per_second"] * (1 + 1e-9)


def test_branching_finds_what_the_relaxation_splits():
    """Covering the edges of a triangle takes two corners, or half of all three."""
    program = Program()
    corners = [program.variable(cost, binary=True) for cost in (2.0, 2.1, 2.2)]
    for edge in ((0, 1), (1, 2), (0, 2)):
        program.at_most.add(((corners[n], -1.0) for n in edge), -1.0)
    solution = program.solve(60)
    assert (solution.optimal, solution.values) == (True, pytest.approx([1, 1, 0]))
    assert not program.solve(0).optimal
