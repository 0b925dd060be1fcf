"""The relations on what `planner plan` and `planner run` do beyond the stages."""

import pytest

from fuzz.relations import Verdict
from planner import InvariantError, Planner
from planner.checking.generated import drawing
from planner.optimizer.parts import renaming
from tests.fuzz.trials import case, checked


def test_twins_that_are_taken_for_one_despite_their_facts_are_caught(monkeypatch):
    tried = case("sum(sum_over_time(x[10m]))", choices=(4,))  # The twin has more series.
    assert checked("parts-agree", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(renaming, "_fingerprint", lambda facts: "")
    with pytest.raises(InvariantError, match="plan_cost"):
        checked("parts-agree", tried)


def test_a_quick_path_that_misses_reuse_is_caught(monkeypatch):
    monkeypatch.setattr(Planner, "run", lambda _, workload: Planner(rules=()).run_stages(workload))
    assert checked("parts-agree", case("sum_over_time(x[10m])")).reason == "by-parts is costlier"


def test_generated_data_that_ignores_its_facts_is_caught(monkeypatch):
    tried, gauge = case("sum(x)"), drawing.draw_gauge
    assert checked("generated-data", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(drawing, "draw_gauge", lambda *given: gauge(*given) - 1e6)
    assert checked("generated-data", tried).reason == "generated data is not as promised"
