"""A compiled plan survives its file, and files that earlier releases wrote still run."""

import json
import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import get_args

import pytest

from planner import operators as op
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, is_compiled, load_compiled
from planner.data.tables.loading import make_tables
from planner.ir.expr import walk
from planner.runtime.engine import run
from tests.building import NO_RAW, planned, workload
from tests.runtime.querying import outcomes, sql_workload
from tests.runtime.running import cells, samples_of

RELEASED = sorted(Path(__file__).with_name("v1").glob("*.json"))
"""Users keep files like these. Never edit one: add another."""


def text_of(loaded):
    return dump_compiled(compile_plan(planned(loaded).plan))


def test_the_file_shows_both_dags_and_a_typed_frontier():
    target = {"max_error": 0.01, "metric": "rank"}
    loaded = workload("quantile_over_time(0.9, m[10m])", deployment=NO_RAW, accuracy=target)
    document = json.loads(text_of(loaded))
    (context,) = document["contexts"]
    (store,) = context["frontier"]

    def kinds(part):
        return [kind for index in context[part] for kind in document["nodes"][index]["operator"]]

    assert kinds("precompute") == ["Scan", "Panes"]
    assert kinds("query") == ["SummaryMerge", "SummaryEstimate"]
    assert store["state"] == {"Sketch": {"family": "kll"}}
    assert store["size"] == {"family": "kll", "parameter": 269}
    assert (store["layout"], store["retention"]) == ({"step": 60_000}, 600_000)
    keys = document["expressions"][store["keys"]]["operator"]
    assert keys == {"Scan": {"selection": {"metric": "m"}}}


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("NaN", math.nan),
        ("Inf", math.inf),
        ("-Inf", -math.inf),
        ("-0", -0.0),
        ("0", 0.0),
        ("1e300", 1e300),
        ("5e-324", 5e-324),
        ('"nan"', "nan"),
        (r'"\x00\"é\n"', '\0"é\n'),
    ],
)
def test_literals_survive_as_strict_json(literal, value):
    text = text_of(workload(literal))
    json.loads(text, parse_constant=pytest.fail)
    (node,) = load_compiled(text.encode(), "plan.json").plan.nodes
    assert repr(node.computation.operator.value) == repr(value)


def test_the_longest_chain_survives():
    """Its first selector is most of the query, and is in the text of every sum above it."""
    loaded = workload('m{a="' + "x" * 40_000 + '"}' + " + 1" * 990, every="once", phase=None)
    plan = load_compiled(text_of(loaded).encode(), "plan.json").plan
    assert plan.workload.queries[0].expr == loaded.queries[0].expr


def test_only_the_facts_that_are_read_are_kept():
    plan = planned(workload("a", "b")).plan
    alone = planned(replace(plan.workload, queries=plan.workload.queries[:1])).plan
    stored = load_compiled(dump_compiled(compile_plan(alone)).encode(), "plan.json")
    assert list(stored.plan.workload.facts.metrics) == [("", "a")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_a_tool_rewrote_is_the_same_plan(tmp_path, encoding):
    text = text_of(workload("rate(m[5m]) * 1e20", "m > 2"))
    floats = json.loads(text.replace("1e+20", "1" + "0" * 20), parse_int=float)
    path = tmp_path / "plan"
    path.write_text(json.dumps(floats, indent="\t", sort_keys=True), encoding, newline="\r\n")
    assert is_compiled(path)
    assert dump_compiled(load_compiled(path.read_bytes(), "plan")) == text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"format": "planner-plan/v7"}', True),
        ('{"format": "planner-plan/v1", "contexts": [', True),
        ('{"format": "planner-summary/v1"}', False),
        ('# "format": "planner-plan/v1"\nqueries: []', False),
        (json.dumps({"why": '"format": "planner-plan/v1"'}), False),
        ("", False),
    ],
)
def test_a_compiled_plan_is_told_from_other_files(tmp_path, content, expected):
    (tmp_path / "file").write_text(content)
    assert is_compiled(tmp_path / "file") is expected
    assert not is_compiled(tmp_path)
    assert not is_compiled(tmp_path / "absent")


def test_released_files_open_and_cover_every_operator():
    nodes = [n for path in RELEASED for n in load_compiled(path.read_bytes(), "").plan.nodes]
    found = {type(node.computation.operator) for node in nodes}
    found |= {type(each.operator) for each in walk(*(n.computation.result for n in nodes))}
    # Prometheus runs recordings, so they are never compiled.
    missing = set(get_args(op.Operator)) - found - {op.Recorded, op.ReadRecorded}
    assert not missing, "compile a small workload that uses these into a new file in v1/"


def test_a_released_file_still_gives_its_answers():
    path = RELEASED[0].with_name("every-operator.json")
    seconds = range(0, 601, 10)
    samples = samples_of(
        {
            "requests job=a instance=1": {time: 100 + time for time in seconds},
            "requests job=a instance=2": {time: 100 + 2 * time for time in seconds},
            "requests job=c": {time: 100 + time for time in seconds},
            "latency": {time: time for time in seconds},
            "limit job=a zone=z": {time: -time for time in seconds},
        }
    )
    compiled = load_compiled(path.read_bytes(), path.name)
    answers = {each.query: each.result for each in run(compiled, samples, 600_000, 600_000)}
    assert cells(answers["peak"]) == {"job=a": pytest.approx(3)}
    assert cells(answers["median"]) == {"": 300}
    assert cells(answers["edge"]) == {"job=a zone=z": 1}
    assert [math.isnan(value) for value in answers["nan"].values] == [True] * 3


def test_a_released_file_of_reuse_and_heaps_still_gives_its_answers():
    path = RELEASED[0].with_name("reuse-operators.json")
    seconds = range(0, 601, 10)
    samples = samples_of(
        {
            "requests job=a instance=1": {time: 100 + time for time in seconds},
            "requests job=b instance=1": dict.fromkeys(seconds, 500),
            "requests job=b instance=2": dict.fromkeys(seconds, 300),
            "a z=x": {600: 1},
            "a z=y": {600: 2},
            "a": {600: 4},
        }
    )
    text = path.read_text(encoding="utf-8")
    compiled = load_compiled(text.encode(), path.name)
    answers = {each.query: each.result for each in run(compiled, samples, 600_000, 600_000)}
    assert cells(answers["ragged"]) == {"instance=1 job=a": pytest.approx(100)}
    assert cells(answers["united"]) == {"": 7}
    assert cells(answers["top"]) == {"job=b": 6 * 800}
    assert cells(answers["mean"]) == {"": 500}
    assert load_compiled(dump_compiled(compiled).encode(), "").plan.nodes == compiled.plan.nodes
    assert {store.size.heap for store in compiled.stores.values() if store.size} == {2}


def test_a_tables_columns_keep_their_order_and_other_tables_are_left_out():
    loaded = sql_workload("SELECT * FROM t ORDER BY 1")
    document = json.dumps(json.loads(text_of(loaded)), sort_keys=True)
    tables = load_compiled(document.encode(), "").plan.workload.facts.tables
    assert {name: list(each.columns) for name, each in tables.items()} == {
        "t": ["ts", "city", "code", "ok", "x", "n", "price"]
    }


def test_released_files_of_sql_still_give_their_answers():
    rows = [(0, "Oslo", 1, 1), (1, "Oslo", 2, 2), (300_000, None, 6, 4), (600_000, "", None, -8)]
    found = {}
    for name in ("tables.json", "table-instants.json"):
        compiled = load_compiled(RELEASED[0].with_name(name).read_bytes(), name)
        tables = make_tables(compiled.plan.workload.facts.tables, {"visits": rows})
        found |= {query: e for (query, _), e in outcomes(compiled, tables, 600, 600).items()}
    assert found == {
        "closed": [(None, 4), ("Oslo", 1 + 2)],
        "cities": [(2,)],
        "median": [(2, pytest.approx((4 + 1 + 9) / 2))],
        "rows": [("", datetime(1970, 1, 1, 0, 10))],
        "instants": [(4,)],
    }
