"""A query log as a FILE: one that a real Prometheus writes, and others of known schedules."""

import gzip
import json
import time
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest

from planner import load_workload, select_plan
from planner.errors import InputError
from planner.importers import query_log
from planner.ir.schedule import ONCE, RangeEvaluation
from planner.ir.workload import Role
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from tests.prometheus.server import serving

START = 1_700_000_040
HOUR = 3600


def stamp(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat(timespec="milliseconds")


def entry(query, at, *, span=0, step=0, group=None, end=None, clock="ts"):
    end = at if end is None else end
    params = {"end": stamp(end), "query": query, "start": stamp(end - span), "step": step}
    origin = {"ruleGroup": {"file": "/etc/r.yml", "name": group}} if group else {"httpRequest": {}}
    lateness = at * 7 % 11 / 100
    return json.dumps({"params": params, **origin, clock: stamp(at + lateness)}) + "\n"


def load(folder, *parts, name="query.log", strict=False):
    (folder / name).write_text("".join(line for part in parts for line in part))
    return load_workload([folder / name], strict=strict)


def schedules(workload):
    return {query.text: query.schedule for query in workload.queries}


def mostly_on_time(log):
    """A busy machine misses evaluations, which would hide the interval of a short log."""
    entries = map(json.loads, log.read_bytes().split(b"\n")[:-1])
    ends = [each["params"]["end"] for each in entries if each["params"]["query"] == "x == 0"]
    gaps = [(b - a).total_seconds() for a, b in pairwise(map(datetime.fromisoformat, ends))]
    return gaps.count(0.2) >= len(gaps) / 2 + 3


def test_the_log_of_a_real_server_plans(tmp_path):
    log = tmp_path / "query.log"
    (tmp_path / "rules.yml").write_text(
        "groups:\n- name: fast\n  interval: 200ms\n  rules:\n"
        "  - {record: 'all:x', expr: sum(x)}\n  - {alert: Down, expr: x==0}\n"
    )
    config = f"global: {{query_log_file: {json.dumps(str(log))}}}\nrule_files: [rules.yml]\n"
    one = np.array([0])
    samples = Samples.gather([label_set({"__name__": "x"})], one, one + START * 1000, one + 1.0)
    with serving(samples, tmp_path, config=config) as ask:
        ask("query_range", query='rate(x{a="<é>"}[5m])', start=START, end=START + HOUR, step=30)
        ask("query", query="max(x)")
        deadline = time.monotonic() + 60
        while not mostly_on_time(log) and time.monotonic() < deadline:
            time.sleep(0.05)
    workload = load_workload([log], strict=True)
    found = schedules(workload)
    assert found["sum(x)"] == found["x == 0"]
    assert found["sum(x)"].every == 200
    assert found['rate(x{a="<é>"}[5m])'].range == RangeEvaluation(3_600_000, 30_000)
    assert (found["max(x)"].every, found["max(x)"].rate) == (None, ONCE)
    rules = {query.text for query in workload.queries if query.usage.role is Role.ALERT}
    assert rules == {"sum(x)", "x == 0"}
    select_plan(workload)


def test_a_rule_group_keeps_its_interval_through_missed_evaluations(tmp_path):
    times = [7.3 + 30 * n for n in range(20) if n not in (3, 4, 11)]
    workload = load(
        tmp_path,
        (entry(query, at, group="g") for at in times for query in ("a > 1", "b", "a > 1")),
        (entry("before_the_edit", at, group="g") for at in times[:5]),
        (entry("after_the_edit", at, group="g") for at in times[5:-1]),
        [entry("b", 100, group="slow")],
    )
    assert sorted((query.text, query.schedule.every) for query in workload.queries) == [
        ("a > 1", 30_000),
        ("a > 1", 30_000),
        ("after_the_edit", 30_000),
        ("b", 30_000),
        ("b", 60_000),
    ]
    assert len({query.schedule for query in workload.queries}) == 2
    assert "query.log:52: the group `g` stopped running" in workload.provenance.warnings[0]
    assumed = {each.facts: each.subjects for each in workload.provenance.assumptions}
    assert assumed["evaluated every 1m"] == ("log/rules/slow",)


@pytest.mark.parametrize("clock", ["ts", "time"])
def test_api_queries_run_as_often_as_the_log_shows(tmp_path, clock):
    runs = {
        "polled": range(0, 4 * HOUR + 1, 60),
        "polled_with_it": range(0, 4 * HOUR + 1, 60),
        "polled_apart": range(20, 4 * HOUR, 60),
        "for_an_hour": range(0, HOUR, 10),
        "two_viewers": [*range(0, 4 * HOUR, 60), *range(9, 4 * HOUR, 60)],
        "now_and_then": [5, 100, 170, 4000, 4007, 9000],
        "one_off": [77],
    }
    lines = (entry(query, at, clock=clock) for query in runs for at in runs[query])
    found = schedules(load(tmp_path, lines))
    assert found["polled"] == found["polled_with_it"] != found["polled_apart"]
    assert {query: (each.every, each.activity) for query, each in found.items() if each.every} == {
        "polled": (60_000, 1),
        "polled_with_it": (60_000, 1),
        "polled_apart": (60_000, 1),
        "for_an_hour": (10_000, 0.25),
    }
    for query, times in runs.items():
        assert found[query].runs_per_second == pytest.approx(len(times) / 4 / HOUR, rel=0.01)


def test_a_panel_refreshes_more_often_than_its_aligned_range_moves(tmp_path):
    def panel(at, span):
        start, end = (at - span) // 120 * 120, at // 120 * 120
        return entry("x", at, end=end, span=end - start, step=120)

    lines = (panel(at, span) for at in range(0, HOUR, 30) for span in (HOUR + 30, 24 * HOUR))
    assert {(q.schedule.every, q.schedule.range) for q in load(tmp_path, lines).queries} == {
        (30_000, RangeEvaluation(3_600_000, 120_000)),
        (30_000, RangeEvaluation(86_400_000, 120_000)),
    }


def test_rotated_logs_are_one_and_a_rule_file_takes_its_own_groups(tmp_path):
    lines = [
        entry(query, at, group=group)
        for at in range(0, 600, 20)
        for query, group in (("x", None), ("y", "kept"), ("z", "in_git"))
    ]
    whole = load(tmp_path, reversed(lines), name="whole.txt")
    (tmp_path / "query-1.log").write_text("".join(lines[:40]))
    (tmp_path / "query.jsonl").write_text("".join(lines[40:]))
    (tmp_path / "server.log").write_text("level=info msg=ready\n")
    rotated = load_workload([tmp_path], strict=True)
    assert {q.id: q.schedule for q in rotated.queries} == {q.id: q.schedule for q in whole.queries}

    (tmp_path / "r.yml").write_text("groups: [{name: in_git, rules: [{record: r, expr: z}]}]")
    queries = load_workload([tmp_path]).queries
    assert [query.id for query in queries if query.text == "z"] == ["r.yml#in_git/r"]
    assert len(queries) == 3


def test_the_logs_of_two_servers_stay_apart_by_datasource(tmp_path):
    for name, every in (("eu", 10), ("us", 30)):
        load(tmp_path, (entry("x", at) for at in range(0, 600, every)), name=f"{name}.log")
    includes = [{"path": f"{name}.log", "defaults": {"datasource": name}} for name in ("eu", "us")]
    (tmp_path / "w.json").write_text(json.dumps({"include": includes}))
    queries = load_workload([tmp_path / "w.json"]).queries
    assert {q.expr.text: q.schedule.every for q in queries} == {"eu::x": 10_000, "us::x": 30_000}


@pytest.mark.parametrize(
    "junk",
    [
        entry("x", 0)[30:],
        "level=info msg=ready\n",
        '{"params": null}\n',
        "[" * 100_000 + "\n",
        entry(7, 0),
        entry("x", 0, span=-5),
        entry("x", 0, span=5, step=float("inf")),
    ],
    ids=range(7),
)
def test_lines_that_are_not_entries_are_counted_and_left_out(tmp_path, junk):
    good = [entry("x", at) for at in range(0, 100, 10)]
    workload = load(tmp_path, [junk, *good, "\n", junk, good[0][:50]])
    assert schedules(workload)["x"].every == 10_000
    cut, others = workload.provenance.warnings
    assert "query.log:14: the last line is cut off" in cut
    assert "query.log:1: not an entry" in others
    assert "1 more like it" in others
    assert load(tmp_path, good, good[0][:50], strict=True).queries
    with pytest.raises(InputError, match=r"query\.log:11: not an entry"):
        load(tmp_path, good, junk, strict=True)


def test_a_query_that_cannot_be_planned_is_skipped_with_its_line(tmp_path):
    (skipped,) = load(tmp_path, [entry("x", 0), entry("sum(\ud800", 1)]).provenance.skipped
    assert (skipped.text, skipped.origin.line) == ("sum(?", 2)


def test_a_log_may_be_larger_than_other_files(tmp_path):
    query = f'x{{a="{"b" * 2000}"}}'
    workload = load(tmp_path, (entry(query, 15 * n) for n in range(9000)), name="query.json")
    assert (tmp_path / "query.json").stat().st_size > 16 * 2**20
    assert schedules(workload)[query].every == 15_000


def test_a_compressed_log_is_read_unless_it_is_cut_short(tmp_path):
    packed = gzip.compress("".join(entry("x", 15 * n) for n in range(3000)).encode())
    (log := tmp_path / "query.log.2.gz").write_bytes(packed)
    assert schedules(load_workload([log]))["x"].every == 15_000
    log.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="cannot be read: Compressed file ended"):
        load_workload([log])


def test_a_reformatted_log_is_refused_with_the_fix(tmp_path):
    entries = [json.loads(entry("x", at)) for at in range(3)]
    for text in (json.dumps(entries), "\n".join(json.dumps(each, indent=2) for each in entries)):
        with pytest.raises(InputError, match="one whole entry on each line"):
            load(tmp_path, text, name="query.json")


def test_limits_are_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(query_log, "MAX_QUERIES", 3)
    with pytest.raises(InputError, match=r"query\.log:4: over the limit of 3 different queries"):
        load(tmp_path, (entry(f"x{n}", n) for n in range(9)))
    with pytest.raises(InputError, match=r"query\.log:2: over the limit of 4 MiB a line"):
        load(tmp_path, [entry("x", 0), "\0" * 5 * 2**20])
