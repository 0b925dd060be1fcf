"""What a snapshot keeps, and what it must not depend on."""

import json
import random
import re

import pytest
import yaml

from planner.errors import InputError
from planner.regression.difference import account
from planner.regression.folder import parse
from planner.regression.judging import compare
from planner.regression.snapshot import canonical, decode, encode
from planner.regression.stages import snapshot_of
from tests.conftest import ROOT
from tests.regression.project import case, priced

SLO = yaml.safe_load((ROOT / "planner/examples/slo.yaml").read_text())
ORDERED = {"children", "inputs", "input_requirements", "steps", "sketches", "rules_used"}
ORDERED |= {"reads", "rules", "stores"}


def stored(document):
    return {stage: encode(stage, each) for stage, each in snapshot_of(document).stages.items()}


def scrambled(value, shuffle, key=None):
    """The same document with other ids, other candidate indices, and its lists in other orders."""
    match value:
        case dict():
            items = [
                (scrambled(k, shuffle), scrambled(each, shuffle, k)) for k, each in value.items()
            ]
            shuffle(items)
            return dict(items)
        case list():
            items = [scrambled(each, shuffle) for each in value]
            if key not in ORDERED:
                shuffle(items)
            return items
        case str() if re.fullmatch(r"[GC]\d+", value):
            return f"{value[0]}{9999 - int(value[1:])}"
        case int() if key in ("id", "index_in_group"):
            return 2 * value + 7
        case _:
            return value


@pytest.mark.parametrize("memo", [True, False])
def test_renumbering_is_no_change(document_of, memo):
    document = document_of(SLO, memo)
    other = scrambled(document, random.Random(1).shuffle)
    assert other["stage0_logical"]["roots"] != document["stage0_logical"]["roots"]
    assert stored(other) == stored(document)


def test_reordering_queries_is_no_change(document_of):
    reordered = SLO | {"queries": SLO["queries"][::-1]}
    assert stored(document_of(reordered)) == stored(document_of(SLO))


def test_an_unrelated_query_only_adds_entries(document_of):
    more = SLO | {"queries": [{"id": "a", "promql": "abs(aardvarks)"}, *SLO["queries"]]}
    before, after = (snapshot_of(document_of(each)).stages for each in (SLO, more))
    for stage, section in (
        ("stage0", "groups"),
        ("stage1_pass2", "groups"),
        ("stage2", "groups"),
        ("stage3", "nodes"),
    ):
        assert before[stage][section].items() < after[stage][section].items()


def test_swapped_operands_are_a_change(document_of):
    one, other = (snapshot_of(document_of(case(q))).stages["stage0"] for q in ("a / b", "b / a"))
    assert len(one["groups"].keys() - other["groups"].keys()) == 1


def test_selectors_spelled_alike_stay_apart(document_of, tmp_path):
    for uid in "ab":
        panel = {"id": 1, "type": "stat", "targets": [{"refId": "A", "expr": 'up{job="$job"}'}]}
        variables = {"list": [{"name": "job", "type": "query"}]}
        dashboard = {"uid": uid, "panels": [panel], "templating": variables}
        (tmp_path / f"{uid}.json").write_text(json.dumps(dashboard))
    document = document_of({"include": ["a.json", "b.json"]})
    # Each dashboard has its own scan, and its own instant selector over that.
    assert len(snapshot_of(document).stages["stage0"]["groups"]) == 4
    assert stored(scrambled(document, list.reverse)) == stored(document)


def test_no_candidate_is_lost_to_a_shared_name(document_of):
    document = document_of(SLO)
    stages = snapshot_of(document).stages
    physical = document["stage2_physical_asap_optimization"]
    places = [p for g in stages["stage2"]["groups"].values() for c in g.values() for p in c]
    assert len(places) == len(physical["physical_candidates"]) + len(physical["pruned_candidates"])
    assert len(stages["stage3"]["nodes"]) == document["summary"]["node_count"]


def test_a_long_chain_has_short_names(document_of):
    chain = " + ".join(f"m{number}" for number in range(400))
    groups = snapshot_of(document_of(case(chain), run_until="stage0")).stages["stage0"]["groups"]
    assert len(groups) == 400 + 400 + 399
    assert max(map(len, groups)) <= 90


def test_documents_that_stop_early_compare_without_costs(document_of):
    old, new = (snapshot_of(document_of(case(q), run_until="stage2")) for q in ("a", "b"))
    (change,) = compare({"x": old}, {"x": new}).changes
    assert (change.first_stage, change.cause, change.before) == ("stage0", "queries", None)


def test_documents_without_the_memo_compare_at_every_stage_they_have(document_of):
    old, new = (snapshot_of(document_of(priced(cost), memo=False)) for cost in (0.001, 0.002))
    assert compare({"x": old}, {"x": new}).changes[0].first_stage == "stage3"


def test_fractions_keep_five_digits_and_counts_all():
    assert canonical({"a": [1.234567e-9, 1234567]}) == {"a": [1.2346e-9, 1234567]}


def test_the_account_skips_what_is_within_tolerance():
    before = {"q": {"__a": 1.0, "b": 1.0, "c": ["x"]}}
    after = {"q": {"__a": 1.001, "b": 1.0001, "c": ["x", "y"]}}
    assert account(before, after) == ['q › c: gained "y"', "q › __a: 1.0 → 1.001"]


# As the first release wrote it. Every later one must read it.
VERSION_1 = b"""{"format": "planner-snapshot/v1", "stage": "summary", "status": "optimal",
 "cost_per_second": 1.5, "baseline_cost_per_second": 3.0, "node_count": 3, "sketches": [],
 "declared": {},
 "queries": {"q": {"status": "planned", "text": "x", "title": null, "settings": "",
 "schedule": "every 1m",
                   "target": "exact", "reason": null, "baseline_cost_per_second": 3.0}}}"""


def test_version_1_opens():
    assert parse({"summary": VERSION_1}, "case").summary["cost_per_second"] == 1.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"/v1", b"/v3", "its format is 'planner-snapshot/v3', and this version reads"),
        (b"1.5", b'"cheap"', "cost_per_second: Input should be a valid number"),
        (b"1.5", b"NaN", "nan is not a finite number"),
        (b"}}}", b"", "Write it again with pytest --snapshot-update"),
    ],
)
def test_other_files_are_refused_by_name(old, new, message):
    with pytest.raises(InputError, match=f"^summary.json: .*{re.escape(message)}"):
        decode(VERSION_1.replace(old, new), "summary.json")
