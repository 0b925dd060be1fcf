"""An edit replans only its own part, and nothing stale comes out of the cache."""

import pytest
import yaml

from planner.optimizer.cost.model import CostModel
from planner.optimizer.parts import rounds
from planner.regression import plan_cache, planned
from planner.regression.corpus import Corpus

QUERIES = ["sum(rate(a[5m]))", "max_over_time(b[1h])", "avg(c)"]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plans a case with the cache, holds it to the same without, and counts the shapes planned."""
    calls, plan_shape = [], rounds.plan_shape
    monkeypatch.setattr(
        rounds, "plan_shape", lambda *given, **named: calls.append(1) or plan_shape(*given, **named)
    )
    corpus, file = Corpus(tmp_path, tmp_path / "snapshots"), tmp_path / "case.yaml"
    (tmp_path / "cache").mkdir()

    def run(queries=QUERIES, **keys):
        listed = [{"promql": text, "every": "1m"} for text in queries]
        case = {"why": "A test.", "snapshot": "summary", "queries": listed, **keys}
        file.write_text(yaml.safe_dump(case))
        afresh = planned.plan_case(corpus, file).snapshot
        calls.clear()
        assert planned.plan_case(corpus, file, tmp_path / "cache").snapshot == afresh
        return len(calls)

    assert run() == 3
    return run


def test_only_what_an_edit_touches_is_planned_again(plan):
    assert plan() == 0
    assert plan([*QUERIES[:2], "min(c)"]) == 1
    assert plan([*QUERIES[:2], "min(renamed)"]) == 0
    assert plan(sources={"a": {"series": 5}}) == 2
    assert plan(deployment={"ingestion": False}) == 3


def test_another_planner_or_option_starts_afresh(plan, monkeypatch):
    monkeypatch.setattr(plan_cache, "_planner_digest", lambda: "another")
    assert (plan(), plan()) == (3, 0)
    monkeypatch.setattr(planned, "SNAPSHOT_WORK", 1e9)
    assert (plan(), plan()) == (3, 0)
    monkeypatch.setattr(Corpus, "ignores_guarantees", lambda *_: True)
    assert plan() == 3


def test_the_digest_follows_the_source(tmp_path, monkeypatch):
    monkeypatch.setattr(plan_cache.planner, "__file__", str(tmp_path / "__init__.py"))
    digests = set()
    for text in ("a = 1", "a = 2"):
        (tmp_path / "rule.py").write_text(text)
        digests.add(plan_cache._planner_digest.__wrapped__())
    assert len(digests) == 2


def test_a_plug_in_switches_the_cache_off(plan, monkeypatch):
    monkeypatch.setattr(plan_cache, "plug_ins", lambda: ["any"])
    assert (plan(), plan()) == (3, 3)


def test_a_plan_that_no_longer_costs_what_it_did_is_not_used(plan, monkeypatch):
    cpu = CostModel.cpu
    monkeypatch.setattr(CostModel, "cpu", lambda *given: 2 * cpu(*given))
    assert plan() == 3


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda d: b"\xff" + d])
def test_a_damaged_file_is_written_again(plan, tmp_path, damage):
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert (plan(), plan()) == (3, 0)
