import pytest

from planner.importers import Expectation
from planner.regression.expectations import unmet

SUMMARY = {
    "status": "optimal",
    "cost_per_second": 1.0,
    "baseline_cost_per_second": 4.0,
    "sketches": ["DDSketch(alpha=0.01)", "Kll(k=269)"],
    "rules_used": ["kll"],
    "shared": [{"result": "x", "queries": ["a", "b"]}, {"result": "y", "queries": ["b", "c"]}],
    "queries": [],
}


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
        ("shared", [["a", "b"], ["c", "b"]], [["a", "b", "c"]]),
        ("not_shared", [["a", "c"]], [["a", "c", "b"]]),
        ("cost_at_most", 0.25, 0.249),
    ],
)
def test_each_expectation_can_hold_and_fail(key, holds, fails):
    assert list(unmet(Expectation(**{key: holds}), SUMMARY)) == []
    (line,) = unmet(Expectation(**{key: fails}), SUMMARY)
    assert line.startswith(f"{key}: ")


def test_a_case_must_say_that_it_is_infeasible():
    summary = SUMMARY | {"status": "infeasible", "cost_per_second": None}
    assert list(unmet(Expectation(), summary))
    assert not list(unmet(Expectation(status="infeasible"), summary))
    assert list(unmet(Expectation(status="infeasible", cost_at_most=1), summary))
