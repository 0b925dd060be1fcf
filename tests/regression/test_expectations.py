import pytest

from planner.importers import Expectation, load_case
from planner.optimizer.rules import RULES
from planner.regression.corpus import Corpus
from planner.regression.expectations import unmet
from planner.regression.planned import plan_case
from tests.conftest import ROOT
from tests.regression.project import Project, case

SUMMARY = {
    "status": "optimal",
    "cost_per_second": 1.0,
    "baseline_cost_per_second": 4.0,
    "sketches": ["DDSketch(alpha=0.01)", "Kll(k=269)"],
    "rules_used": ["kll"],
    "shared": [{"result": "x", "queries": ["a", "b"]}, {"result": "y", "queries": ["b", "c"]}],
    "queries": [],
}
OFFERS = {"kll": "x", "kept_steps": "x"}


@pytest.mark.parametrize(
    ("key", "holds", "fails"),
    [
        ("status", "optimal", "infeasible"),
        ("sketches", ["Kll", "DDSketch"], ["Kll"]),
        ("sketches", ["Kll(k=269)", "DDSketch"], ["Kll(k=26)", "DDSketch"]),
        ("sketches", ["kll", "ddsketch"], ["Kll", "DDSketch", "Hll"]),
        ("sketches", None, []),
        ("rules_used", ["kll"], ["kept_steps"]),
        ("rules_unused", ["kept_steps"], ["kll"]),
        ("rules_not_offered", ["union"], ["kept_steps"]),
        ("shared", [["a", "b"], ["c", "b"]], [["a", "b", "c"]]),
        ("not_shared", [["a", "c"]], [["a", "c", "b"]]),
        ("cost_at_most", 0.25, 0.249),
    ],
)
def test_each_expectation_can_hold_and_fail(key, holds, fails):
    assert list(unmet(Expectation(**{key: holds}), SUMMARY, OFFERS)) == []
    (line,) = unmet(Expectation(**{key: fails}), SUMMARY, OFFERS)
    assert line.startswith(f"{key}: ")


def test_a_case_must_say_that_it_is_infeasible():
    summary = SUMMARY | {"status": "infeasible", "cost_per_second": None}
    assert list(unmet(Expectation(), summary, OFFERS))
    assert not list(unmet(Expectation(status="infeasible"), summary, OFFERS))
    assert list(unmet(Expectation(status="infeasible", cost_at_most=1), summary, OFFERS))


def test_an_offer_that_loses_is_unused_but_was_offered(tmp_path):
    """At this price of memory, nothing is worth keeping."""
    expect = {"rules_unused": ["kept_steps"], "rules_not_offered": ["kept_steps", "union"]}
    content = case("x", expect=expect, deployment={"unit_costs": {"keep_byte_second": 1}})
    Project(tmp_path).write("corpus/case.yaml", content)
    corpus = Corpus(tmp_path / "corpus", tmp_path / "snapshots")
    (problem,) = plan_case(corpus, tmp_path / "corpus/case.yaml").problems
    assert problem.startswith("rules_not_offered: kept_steps offers a candidate for ")


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_has_a_case_where_it_fires_and_one_where_it_offers_nothing(rule):
    folder = ROOT / "corpus/rules" / rule
    (fires,) = folder.rglob("fires.yaml")
    assert rule in load_case(fires).expect.rules_used
    assert rule in load_case(folder / "does-not-fire.yaml").expect.rules_not_offered
