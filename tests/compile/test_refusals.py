"""A damaged plan is refused by name. One that is not refused gives the answers that it should."""

import json
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.data.responses import spell_answers
from planner.errors import InputError
from planner.ir.target import Target
from planner.runtime.engine import run
from tests.building import NO_RAW, planned, workload
from tests.runtime.running import samples_of

QUANTILE = "quantile_over_time(0.9, m[10m])"
RANK = {"max_error": 0.01, "metric": "rank"}


@cache
def text_of(query):
    """Four nodes: a scan, its panes, their merge, and the statistic."""
    loaded = workload(query, deployment=NO_RAW, accuracy=RANK)
    return dump_compiled(compile_plan(planned(loaded).plan))


def refusal(document):
    text = document if isinstance(document, str) else json.dumps(document)
    with pytest.raises(InputError) as caught:
        load_compiled(text.encode(), "plan.json")
    assert caught.value.file == "plan.json"
    return caught.value.cause


def edited(query, edits):
    document = json.loads(text_of(query))
    for path, value in edits.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        place = document
        for key in parents:
            place = place[key]
        place[last] = value
    return document


STORE = "contexts.0.frontier.0"
SMALLER = dict.fromkeys(
    [f"{STORE}.size.parameter", "nodes.1.size.parameter", "nodes.2.size.parameter"], 132
)
RESTATED = {**SMALLER, "guarantees.q1.sketches.0.parameter": 132}


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        (
            {"format": "planner-plan/v2"},
            "'planner-plan/v2', and this version reads planner-plan/v1",
        ),
        ({"nodes.1.inputs": [2]}, "a cycle: its nodes"),
        ({"nodes.1.inputs": [1]}, "a cycle: its nodes"),
        ({"expressions.0.inputs": [2]}, "a cycle: its expressions"),
        ({"nodes.2.inputs": [9]}, "a dangling input: node 2 reads 9"),
        ({"nodes.2.inputs": [-1]}, "a dangling input: node 2 reads -1"),
        ({"expressions.1.inputs": [9]}, "a dangling input: expression 1"),
        ({"nodes.2.result": 9}, "a dangling reference: node 2 names expression 9"),
        ({"nodes.2.id": 3}, "a dangling node: 2 is gone"),
        ({"contexts.0.roots.q1": 9}, "nothing reads it"),
        ({f"{STORE}.state": "sum"}, "mismatched state type"),
        ({f"{STORE}.state": None}, "mismatched state type"),
        ({"nodes.1.operator.Panes.summary": "sum"}, "mismatched state type"),
        ({"nodes.1.size.family": "tdigest"}, "mismatched state type"),
        ({f"{STORE}.size.parameter": 547}, "relabelled sketch parameters: context 0"),
        ({"nodes.1.size.parameter": 547}, "relabelled sketch parameters: node 2"),
        ({"nodes.2.size.parameter": 0}, "relabelled sketch parameters: node 2"),
        (SMALLER, "relabelled sketch parameters: the guarantee of query q1 rests on Kll(k=269)"),
        (dict.fromkeys(SMALLER, 547), "relabelled sketch parameters: the guarantee"),
        (RESTATED, "relabelled sketch parameters: query q1 is promised rank error 0.009966"),
        ({**RESTATED, "guarantees.q1.max_error": 0.02}, "q1 misses its target"),
        ({"guarantees": {}}, "rests on no sketch"),
        (
            {f"{STORE}.retention": 540_000},
            "shortened retention: context 0 says that node 1 keeps 9m",
        ),
        ({f"{STORE}.layout.step": 1000}, "mismatched keys, layout or timing"),
        ({"contexts.0.frontier": []}, "`frontier` must list the nodes [1]"),
        ({"contexts.0.precompute": [1]}, "`precompute` is not what its queries reach"),
        ({"nodes.0.demand.far": 1000}, "demand_not_covered"),
        ({"nodes.0.demand.far": 10**15}, "more than any query needs"),
        ({"nodes.2.layout.step": 0}, "a grid with step 0"),
        ({"nodes.2.layout.phase_of": 0}, "has no undeclared phase"),
        ({"nodes.2.operator": {"Teleport": {}}}, 'nodes[2].operator is {"Teleport": {}}'),
        ({"nodes.2.colour": 1}, "nodes[2].colour is an unknown key"),
        ({"nodes.2.result": True}, "nodes[2].result is true, and must be a whole number"),
        ({"contexts.0.schedule.every": 0}, "an interval of zero"),
        ({"contexts.0.schedule.every": 120_000}, "its schedules changed"),
        ({"queries.0.target.max_error": 0.5}, "its queries changed"),
        ({"expressions.0.operator.Scan.selection.metric": "n"}, "its query expressions changed"),
        ({"facts.default.series": 0}, "its facts changed"),
        ({"deployment.raw_retained": True}, "its deployment changed"),
    ],
)
def test_an_edit_is_refused_by_name(edits, cause):
    assert cause in refusal(edited(QUANTILE, edits))


def test_one_accumulator_is_not_taken_for_another():
    text = text_of("rate(m[10m])").replace('"counter"}', '"sum"}').replace('"counter",', '"sum",')
    assert "mismatched state type: node 3 needs counter state, and node 2 has sum" in refusal(text)


def test_a_function_changed_everywhere_does_not_run_under_its_old_text():
    assert "expressions changed" in refusal(
        text_of("rate(m[10m])").replace(': "rate"', ': "delta"')
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "its format is None"),
        ('{"format": "planner-plan/v1"}', "accuracy_ignored is missing"),
        ('{"a": NaN}', "NaN is not a finite number"),
        ('{"a": 1e999}', "1e999 is not a finite number"),
        ('{"a": 1, "a": 2}', "the key 'a' is repeated"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_a_plan_is_refused(text, cause):
    assert cause in refusal(text)


def test_a_table_that_doubles_with_each_row_is_refused():
    document = json.loads(text_of(QUANTILE))
    for last in range(len(document["expressions"]) - 1, 100):
        row = {"id": last + 1, "operator": {"Binary": {"name": "+"}}, "inputs": [last, last]}
        document["expressions"].append(row)
    assert "larger than any query could make it" in refusal(document)


def test_a_missed_target_is_refused_unless_the_file_says_that_accuracy_was_ignored():
    plan = load_compiled(text_of(QUANTILE).encode(), "plan.json").plan
    queries = (replace(plan.workload.queries[0], target=Target(0.001)),)
    missing = replace(plan, workload=replace(plan.workload, queries=queries))
    assert "query q1 misses its target" in refusal(dump_compiled(compile_plan(missing)))
    admitted = dump_compiled(compile_plan(missing, accuracy_ignored=True))
    assert load_compiled(admitted.encode(), "plan.json").accuracy_ignored


ODD_VALUES = [None, True, "", "x", [], {}, 0, 1, -1, 0.5, 2**62, 10**30, {"float": "nan"}, "end()"]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate(document, draw):
    """Most new values are ones that the file has under the same key, so they pass for right."""
    everywhere = list(places(document))
    parent, key = draw.choice(everywhere)
    value, choice = parent[key], draw.random()
    if choice < 0.15:
        del parent[key]
    elif choice < 0.35:
        parent[key] = json.loads(json.dumps(draw.choice(ODD_VALUES)))
    elif choice < 0.55 and type(value) is int:
        parent[key] = draw.choice([value + 1, value - 1, value * 2, value // 2, -value])
    else:
        namesakes = [other[name] for other, name in everywhere if name == key]
        parent[key] = json.loads(json.dumps(draw.choice(namesakes)))


@pytest.mark.parametrize("seed", range(3))
def test_a_mutated_file_is_refused_or_gives_the_same_answers(seed):
    text = Path(__file__).with_name("v1").joinpath("every-operator.json").read_text("utf-8")
    series = ("requests job=a", "latency", "limit job=a zone=z")
    samples = samples_of({name: {time: time**2 for time in range(0, 400, 20)} for name in series})

    def answers(data):
        compiled = load_compiled(data.encode(), "plan.json")
        return list(spell_answers(compiled.plan.workload, run(compiled, samples, 300_000, 360_000)))

    expected, draw, refused, tries = answers(text), random.Random(seed), 0, 200
    for _ in range(tries):
        document = json.loads(text)
        for _ in range(draw.choice([1, 1, 2, 4])):
            mutate(document, draw)
        try:
            assert answers(json.dumps(document)) == expected
        except InputError:
            refused += 1
    assert tries / 2 < refused < tries
