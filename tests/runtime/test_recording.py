"""Recording rules feed the queries that read them."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml

from planner import operators as op
from planner.checking.answers import check, judge
from planner.compile.stored import dump_compiled, load_compiled
from planner.importers import load_workload
from planner.runtime.engine import compile_baseline, run
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import format_labels
from planner.runtime.values import Vector
from tests.conftest import unavailable
from tests.runtime.running import (
    STALE,
    cells,
    compiled,
    kinds_of_store,
    lines,
    samples_of,
    stretches,
)

MINUTE = 60_000


def group(name, *rules, **keys):
    """A rule is its name, its expression and perhaps its labels. Capitals make it an alert."""
    listed = [
        {"alert" if rule[0].isupper() else "record": rule, "expr": expr, "labels": dict(*labels)}
        for rule, expr, *labels in rules
    ]
    return {"name": name, "interval": "1m", "rules": listed, **keys}


@pytest.fixture
def load(tmp_path):
    def load(*groups, **facts):
        (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": list(groups)}))
        (tmp_path / "all.yml").write_text(yaml.safe_dump({"include": ["rules.yml"], **facts}))
        return load_workload([tmp_path / "all.yml"])

    return load


def by_rule(answers):
    found = {}
    for answer in answers:
        result = answer.result
        shown = cells(result) if isinstance(result, Vector) else result
        found.setdefault(answer.query.rpartition("/")[2], []).append(shown)
    return found


def every_way(workload, series, minutes):
    """The answers by rule, which must be the same however the workload is run."""
    samples, plan, end = samples_of(series), compiled(workload), minutes * MINUTE
    first, *others = (
        by_rule(run(way, data, 0, end))
        for way, data in [
            (compile_baseline(workload), samples),
            (plan, samples),
            (plan, stretches(samples, 45)),
            (load_compiled(dump_compiled(plan).encode(), "plan.json"), samples),
        ]
    )
    for other in others:
        assert repr(other) == repr(first)
    assert not [one.breach for one in check(plan, samples, 0, end) if one.breached]
    return first


RISING = {"x k=a": {0: 1, 60: 2, 120: 3}}


def test_a_rule_sees_this_round_of_earlier_rules_and_the_last_round_of_later_ones(load):
    rules = ("Before", "a"), ("a", "x * 10"), ("b", "a + 1"), ("c", "b + 1"), ("After", "a + c")
    found = every_way(load(group("g", *rules)), RISING, 2)
    assert found["Before"] == [{}, {"a k=a": 10}, {"a k=a": 20}]
    assert found["After"] == [{"k=a": 22}, {"k=a": 42}, {"k=a": 62}]


def test_a_rule_reads_its_own_last_value(load):
    found = every_way(load(group("g", ("n", "sum(n or vector(0)) + 1"))), RISING, 2)
    assert found["n"] == [{"": 1}, {"": 2}, {"": 3}]


def test_a_group_reads_one_that_is_written_after_it_and_runs_less_often(load):
    groups = group("fast", ("Reads", "a")), group("slow", ("a", "x"), interval="2m")
    found = every_way(load(*groups), RISING, 2)
    assert found["Reads"] == [{"a k=a": 1}, {"a k=a": 1}, {"a k=a": 3}]


def test_groups_that_read_each_other_interleave(load):
    groups = group("one", ("a", "x"), ("Last", "b")), group("two", ("b", "a * 2"))
    assert every_way(load(*groups), RISING, 0)["Last"] == [{"b k=a": 2}]


def test_a_rule_sets_the_name_and_its_labels_and_a_scalar_is_one_series(load):
    rules = ("a", "x", {"k": "", "team": "db"}), ("b", "2 + 3"), ("Reads", '{__name__=~"a|b"}')
    assert every_way(load(group("g", *rules)), RISING, 0)["Reads"] == [{"a team=db": 1, "b": 5}]


def test_a_series_that_leaves_the_result_is_stale_at_once(load):
    rules = ("a", "x != 2"), ("Reads", "a"), ("Counts", "count_over_time(a[5m])")
    found = every_way(load(group("g", *rules)), RISING, 2)
    assert found["Reads"] == [{"a k=a": 1}, {}, {"a k=a": 3}]
    assert found["Counts"] == [{"k=a": 1}, {"k=a": 1}, {"k=a": 2}]


@pytest.mark.parametrize(
    ("labels", "keys", "error"),
    [
        ({"k": "z"}, {}, "same labelset after applying rule labels"),
        ({}, {"limit": 1}, "limit of 1"),
    ],
)
def test_a_result_that_cannot_be_stored_fails_and_leaves_the_last_one(load, labels, keys, error):
    groups = group("g", ("a", "x", labels), **keys), group("h", ("Reads", "sum(a)"))
    found = every_way(load(*groups), RISING | {"x k=b": {60: 7, 110: STALE}}, 2)
    (failure,) = (
        result for results in found.values() for result in results if not isinstance(result, dict)
    )
    assert isinstance(failure, EvaluationError)
    assert error in str(failure)
    assert found["Reads"] == [{"": 1}, {"": 1}, {"": 3}]


def test_a_rules_value_replaces_the_datas_sample_and_leaves_the_rest(load):
    data = RISING | {"a k=a": {-30: 1000, 60: 500, 90: 100}, "a k=other": {60: 7}}
    found = every_way(load(group("g", ("a", "x"), ("Sum", "sum_over_time(a[5m])"))), data, 2)
    assert found["Sum"][-1] == {"k=a": 1000 + 1 + 2 + 100 + 3, "k=other": 7}


def test_a_query_offset_dates_the_samples_back(load):
    late = group("late", ("a", "x"), ("Beside", "a"), query_offset="1m")
    now = group("now", ("Age", "time() - timestamp(a)"), ("Sum", "sum_over_time(a[1h])"))
    found = every_way(load(late, now, deployment={"raw_retained": False}), RISING, 3)
    assert found["Beside"] == [{}, {"a k=a": 1}, {"a k=a": 2}, {"a k=a": 3}]
    assert found["Age"][1:] == [{"k=a": 60}] * 3
    assert found["Sum"] == [{}, {"k=a": 1}, {"k=a": 3}, {"k=a": 6}]


def test_a_tenant_reads_its_own_rules(load):
    groups = [
        group(name, ("a", f"x * {factor}"), (name.title(), "a"), tenant=name)
        for name, factor in (("one", 1), ("two", 2))
    ]
    found = every_way(load(*groups), RISING, 0)
    assert (found["One"], found["Two"]) == ([{"a k=a": 1}], [{"a k=a": 2}])


def test_a_panel_over_kept_steps_has_this_rounds_value(load):
    steps = {"span": "1h", "step": "1m"}
    panel = {"id": "panel", "promql": "sum(a)", "every": "1m", "phase": "0s", "range": steps}
    workload = load(group("g", ("a", "x * 10")), queries=[panel])
    plan = compiled(workload)
    assert op.KeptSteps in kinds_of_store(plan)
    *_, last = (one for one in run(plan, samples_of(RISING), 0, 2 * MINUTE) if one.query == "panel")
    assert last.result.values[last.result.present].tolist() == [10, 20, 30]


def test_a_check_finds_a_reader_that_was_given_the_last_round(load):
    workload = load(group("g", ("a", "x"), ("Reads", "a")))
    plan, samples = compiled(workload), samples_of(RISING)
    answers = list(run(plan, samples, 0, MINUTE))
    old = answers[1].result
    answers[3] = replace(answers[3], result=replace(old, times=old.times + MINUTE))
    assert [one.breached for one in judge(plan.plan, answers, samples, 0, MINUTE)] == [False, True]


def test_a_reader_of_an_estimate_is_judged_on_what_was_written(load):
    target = {"accuracy": {"max_error": 0.05, "metric": "relative"}}
    workload = load(
        group("g", ("q", "quantile_over_time(0.9, x[1h])"), ("Reads", "q > 0")),
        include=[{"path": "rules.yml", "defaults": target}],
        deployment={"raw_retained": False},
        sources={"x": {"non_negative": True}},
    )
    samples = samples_of({"x": {time: 1.01**time for time in range(0, 600, 5)}})
    rule, reader = check(compiled(workload), samples, 0, 9 * MINUTE)
    assert rule.observed > 0
    assert (reader.compared, reader.observed, reader.breach) == (10, 0, None)
    assert "estimates" in reader.notes[0]


def test_generated_data_leaves_a_recorded_metric_to_its_rule(load, tmp_path):
    load(group("g", ("a", "sum(x)"), ("Reads", "a")))
    answers = lines(f"{tmp_path / 'rules.yml'} --start 1700000000 --end 1700000300")
    values = [[series["value"] for series in answer["result"]] for answer in answers]
    assert any(values)
    assert values[::2] == values[1::2]


# Windows end between samples, where Prometheus 2 and 3 agree.
CHAINS = [
    group(
        "first",
        ("early", "sum_over_time(level[10m30s])"),
        ("level", "sum by (job) (x)", {"tier": "all"}),
        ("level", 'x{job="a"} > 4', {"tier": "high"}),
        ("ratio", 'level{tier="high"} / on (job) group_left level{tier="all"}'),
        ("level", "max by (job) (ratio)", {"tier": "ratio"}),
        ("runs", "sum(runs or vector(100)) + 1"),
        ("late", "sum_over_time(level[10m30s])"),
        ("rising", "rate(runs[20m30s])"),
    ),
    group("second", ("peak", "max_over_time(late[20m30s])"), ("gone", "absent(ratio)")),
    group(
        "third",
        ("mean", "avg_over_time(peak[30m30s])"),
        ("nested", "max_over_time(sum(level)[15m30s:1m])"),
        ("age", "time() - timestamp(peak)"),
    ),
]


@pytest.mark.parametrize("raw_retained", [True, False])
def test_chains_of_rules_record_what_prometheus_records(load, tmp_path, raw_retained):
    if not shutil.which("promtool"):
        unavailable("promtool is not on PATH; install Debian's prometheus")
    minutes = 40
    values = {
        "x job=a i=1": [n * 7 % 10 for n in range(minutes + 1)],
        "x job=a i=2": [n % 4 + 1 for n in range(minutes + 1)],
        "x job=b i=1": [*range(12), STALE],
    }
    samples = samples_of({name: dict(zip(range(0, 9999, 60), own)) for name, own in values.items()})  # noqa: B905
    workload = load(*CHAINS, deployment={"raw_retained": raw_retained})
    plan = compiled(workload)
    assert op.Panes in kinds_of_store(plan)

    records = {query.id: query.usage.recording for query in workload.queries}
    asked = []
    for answer in run(plan, samples, 0, minutes * MINUTE):
        record = records[answer.query]
        fixed = {"__name__": record.metric, **record.labels}
        vector = answer.result
        series = [
            {"labels": _unnamed({**dict(labels), **fixed}), "value": round(value * 1e6)}
            for labels, value in zip(vector.labels, vector.values[:, 0].tolist(), strict=True)
        ]
        expr = f"round({format_labels(tuple(fixed.items()))} * 1e6)"
        asked.append({"expr": expr, "eval_time": f"{answer.time}ms", "exp_samples": series})
    inputs = [
        {"series": format_labels(labels), "values": " ".join(map(_written, own))}
        for labels, own in zip(samples.labels, values.values(), strict=True)
    ]

    test = {
        "rule_files": ["rules.yml"],
        "evaluation_interval": "1m",
        "group_eval_order": [one["name"] for one in CHAINS],
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": asked}],
    }
    (tmp_path / "test.json").write_text(json.dumps(test))
    command = ["promtool", "test", "rules", "test.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:2000]
    assert sum(len(one["exp_samples"]) for one in asked) > 500


def _unnamed(labels):
    return format_labels(tuple(pair for pair in labels.items() if pair[0] != "__name__"))


def _written(value):
    return "stale" if value is STALE else str(value)
