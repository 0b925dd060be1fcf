"""This repository's snapshots stay small enough for a reviewer to read."""

import json

from planner.optimizer.rules import RULES
from tests.conftest import ROOT

SNAPSHOTS = ROOT / "snapshots"
WITH_STAGES = sorted(path.parent for path in SNAPSHOTS.rglob("stage0.json"))
MOST_LINES = 900


def test_only_small_cases_keep_their_stages():
    lines = {
        str(case.relative_to(SNAPSHOTS)): sum(
            file.read_bytes().count(b"\n") for file in case.glob("*.json")
        )
        for case in WITH_STAGES
    }
    large = {case: count for case, count in lines.items() if count > MOST_LINES}
    assert not large, "give these `snapshot: summary`, or make them smaller"


def test_each_rule_is_selected_in_a_case_of_its_own_that_keeps_its_stages():
    def shown(rule):
        cases = (case for case in WITH_STAGES if case.is_relative_to(SNAPSHOTS / "rules" / rule))
        summaries = (json.loads((case / "summary.json").read_bytes()) for case in cases)
        return any(rule in summary["rules_used"] for summary in summaries)

    assert [rule for rule in RULES if not shown(rule)] == []
