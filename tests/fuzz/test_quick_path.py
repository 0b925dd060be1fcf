"""The relations on what `planner plan` and `planner run` do beyond the stages."""

from fuzz.relations import Verdict
from planner.checking.generated import drawing
from planner.optimizer.parts import renaming
from tests.fuzz.trials import case, checked


def test_parts_that_are_taken_for_one_despite_their_facts_are_caught(monkeypatch):
    """Kept panes pay on 1,000 series. The twin's samples are so rare that they do not."""
    tried = case("sum(sum_over_time(x[10m]))")
    monkeypatch.setattr("fuzz.relations.parts_agree._EDITS", [lambda t: t.replace("100ms", "5m")])
    assert checked("parts-agree", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(renaming, "fingerprint", lambda facts: "")
    assert checked("parts-agree", tried).reason == "by-parts is costlier"


def test_generated_data_that_ignores_its_facts_is_caught(monkeypatch):
    tried, gauge = case("sum(x)"), drawing.draw_gauge
    assert checked("generated-data", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(drawing, "draw_gauge", lambda *given: gauge(*given) - 1e6)
    assert checked("generated-data", tried).reason == "generated data is not as promised"
