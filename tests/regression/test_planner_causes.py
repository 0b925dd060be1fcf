"""A change is planted in the planner, and the table's first lines must name it and nothing else."""

import json

import pytest

from planner.optimizer.rules import rollup
from planner.optimizer.selection import dominance
from planner.regression.judging import compare
from planner.regression.snapshot import SUMMARY, Snapshot
from planner.regression.stages import snapshot_of
from planner.regression.table import as_text
from planner.regression.table_json import as_json
from tests.regression.project import case

GROUPINGS = {"fine": "by (job, zone)", "coarse": "by (job)", "total": ""}
SUMS = case(
    queries=[{"id": name, "promql": f"sum {by} (x)"} for name, by in GROUPINGS.items()],
    source_defaults={"series": 100_000},
)
NARROWED = case(
    queries=[
        {"id": "all", "promql": "min by (job, code) (rate(x[5m]))"},
        {"id": "some", "promql": 'min(rate(x{job="a"}[5m]))'},
    ]
)


def causes(before, after):
    return json.loads(as_json(compare(before, after)))["causes"]


@pytest.fixture
def no_totals(document_of, monkeypatch):
    """The snapshots before and after `rollup` stops offering an aggregate with no labels."""

    def both(workload):
        before, steps = snapshot_of(document_of(workload)), rollup._steps
        monkeypatch.setattr(
            rollup, "_steps", lambda to, of: steps(to, of) if to.operator.grouping.labels else []
        )
        return before, snapshot_of(document_of(workload))

    return both


def test_rules_that_only_lost_their_groups_are_not_named(no_totals):
    before, after = no_totals(NARROWED)
    groups = [len(side.stages["stage1_pass2"]["groups"]) for side in (before, after)]
    assert groups[0] > groups[1]
    assert causes({"a": before}, {"a": after})[0] == "Rules that offer less: `rollup` (1 case)."


def test_a_summary_names_the_query_that_lost_a_rule_which_the_plan_still_uses(no_totals):
    before, after = ({"a": Snapshot({SUMMARY: s.stages[SUMMARY]})} for s in no_totals(SUMS))
    assert causes(before, after) == ["Rules that queries no longer use: `rollup` (1 query)."]
    (change,) = json.loads(as_json(compare(before, after)))["changes"]
    assert change["rules_lost"] == []
    assert [(q["id"], q["rules_lost"]) for q in change["replanned"]] == [("total", ["rollup"])]
    assert "`total` is planned anew: its share is" in as_text(compare(before, after))


def test_a_change_of_pruning_is_no_new_price(document_of, monkeypatch):
    def plans():
        return {f: snapshot_of(document_of(case(f"{f}_over_time(x[10m])"))) for f in ("min", "max")}

    with monkeypatch.context() as patch:
        patch.setattr(dominance, "_outbid", lambda *_: {})
        lax = plans()
    assert causes(lax, strict := plans()) == [
        "Stage 3 prunes more of the same candidates: `dominated` (2 cases).",
        "2 snapshots keep their plans and their costs.",
    ]
    assert causes(strict, lax)[0].startswith("Stage 3 prunes fewer")


def test_pruning_that_follows_from_a_price_is_not_blamed(document_of):
    def plans(price):
        costs = dict.fromkeys(("read_sample", "open_series", "process_value"), price)
        workload = case(deployment={"unit_costs": costs})
        return {"a": snapshot_of(document_of(workload))}

    before, after = plans(1e-3), plans(1e-12)
    assert before["a"].stages["stage3"]["pruned"] != after["a"].stages["stage3"]["pruned"]
    assert not compare(before, after).changes[0].plans.pruning
