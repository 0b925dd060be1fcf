"""Faults planted in the planner, each of which some relation must catch."""

from dataclasses import replace

import pytest

from fuzz.case import Recipe
from fuzz.relations import Verdict
from fuzz.witnesses.witness import InvalidWitnessError
from planner import Planner
from planner.ir.reasons import PruneReason
from planner.ir.time import MINUTE
from planner.optimizer.cost.model import CostModel
from planner.optimizer.physical.space import Pruned
from planner.optimizer.selection import lower_bound, select
from planner.runtime.kernels import panes
from tests.building import NO_RAW
from tests.fuzz.trials import case, checked

WINDOW = case("sum_over_time(x[10m])")


def caught(name, tried, *disabled_rules):
    return checked(name, tried, *disabled_rules).verdict is Verdict.VIOLATED


@pytest.fixture
def wrong_pane_edge(monkeypatch):
    """A pane takes [t - w, t) in place of (t - w, t]."""
    fill = panes.fill
    monkeypatch.setattr(
        panes,
        "fill",
        lambda store, samples, frame: fill(store, replace(samples, times=samples.times + 1), frame),
    )


@pytest.mark.parametrize("name", ["same-answers", "perturbed-costs"])
@pytest.mark.parametrize("shift", [0, 1, 3700])
def test_a_wrong_pane_edge_changes_answers(name, shift, request):
    tried = case("sum_over_time(x[10m])", deployment=NO_RAW, data=Recipe(shift=shift))
    assert not caught(name, tried)
    request.getfixturevalue("wrong_pane_edge")
    assert caught(name, tried)


@pytest.mark.usefixtures("wrong_pane_edge")
def test_a_witness_with_wrong_answers_is_not_reported():
    with pytest.raises(InvalidWitnessError, match="wrong answer"):
        checked("longer-window", WINDOW, "tumbling_panes")


def charge_scans_twice(monkeypatch, module):
    price = module.price

    def doubled(space):
        prices = price(space)
        scans = {n: 2 * cost for n, cost in prices.node.items() if not space.producers[n]}
        return replace(prices, node={**prices.node, **scans})

    monkeypatch.setattr(module, "price", doubled)


def test_a_node_charged_twice_by_the_search_is_not_plan_cost(monkeypatch):
    charge_scans_twice(monkeypatch, select)
    assert caught("objective-is-plan-cost", WINDOW)


def test_a_node_charged_twice_in_the_program_lifts_the_bound(monkeypatch):
    charge_scans_twice(monkeypatch, lower_bound)
    assert caught("lower-bound", WINDOW)


def test_pruning_that_loses_the_optimum_disagrees_with_exhaustive_search(monkeypatch):
    def no_stores(space, prices):
        stores = (n for n in space.producers if space.candidates[n].computation.is_store)
        return space.without(dict.fromkeys(stores, Pruned(PruneReason.DOMINATED)))

    monkeypatch.setattr(select, "prune", no_stores)
    assert caught("exhaustive-agrees", WINDOW)


def misprice(monkeypatch, factor):
    """Scale every node's work by something that should not matter."""
    init, cpu = CostModel.__init__, CostModel.cpu

    def remember(self, workload):
        init(self, workload)
        self.factor = factor(workload)

    monkeypatch.setattr(CostModel, "__init__", remember)
    monkeypatch.setattr(CostModel, "cpu", lambda self, *node: cpu(self, *node) * self.factor)


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("tighter-accuracy", lambda w: 1 + any(query.target for query in w.queries)),
        ("added-query", lambda w: 100 ** -len(w.queries)),
        ("no-raw-data", lambda w: 1 + w.deployment.raw_retained),
        ("results-kept", lambda w: 1 + w.deployment.keep_results),
        ("joint-vs-separate", lambda w: len(w.queries)),
        ("disjoint-copy", lambda w: len(w.queries)),
        ("disjoint-copy", lambda w: 1 / len(w.queries)),
        ("reordered", lambda w: 1 + (w.queries[0].id == "q1")),
        ("renamed", lambda w: 1 + (("", "x") in w.facts.metrics)),
        ("respelled", lambda w: 1 + any("__name__" in query.text for query in w.queries)),
    ],
)
def test_a_cost_that_depends_on_the_wrong_thing_is_caught(name, factor, monkeypatch):
    tried = case("sum_over_time(x[2m])", "rate(c[2m])")
    assert not caught(name, tried)
    misprice(monkeypatch, factor)
    assert caught(name, tried)


def test_a_rule_that_makes_plans_costlier_is_caught(monkeypatch):
    run_stages, count = Planner.run_stages, len(Planner().rules)

    def rarer_with_a_rule_off(planner, workload):
        (query,) = workload.queries
        every = MINUTE * (100 if len(planner.rules) < count else 1)
        query = replace(query, schedule=replace(query.schedule, every=every))
        return run_stages(planner, replace(workload, queries=(query,)))

    monkeypatch.setattr(Planner, "run_stages", rarer_with_a_rule_off)
    assert caught("rule-disabled", case("sum(x)"))
