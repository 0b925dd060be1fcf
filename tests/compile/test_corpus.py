"""Every corpus case that has a plan, as a file and as a list of frontiers."""

from dataclasses import replace

import pytest

from planner import operators as op
from planner.compile.frontiers import list_frontiers
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.importers import load_workload
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.validation.plan import validate_plan
from tests.building import ROOT, case_name, planned
from tests.runtime.running import RUNNABLE

FEASIBLE = [path for path in RUNNABLE if "status: infeasible" not in path.read_text("utf-8")]


@pytest.fixture(scope="module", params=FEASIBLE, ids=case_name)
def planning(request):
    return planned(load_workload([request.param]))


def test_a_corpus_plan_survives_the_round_trip(planning):
    before = compile_plan(planning.plan)
    text = dump_compiled(before)
    after = load_compiled(text.encode(), "plan.json")
    assert (after.plan.nodes, after.plan.roots) == (before.plan.nodes, before.plan.roots)
    assert (after.contexts, after.stores) == (before.contexts, before.stores)
    assert after.plan.workload.queries == tuple(
        replace(query, origin=None) for query in before.plan.workload.queries
    )
    assert plan_cost(after.plan) == plan_cost(before.plan)
    assert check_accuracy(after.plan) == check_accuracy(before.plan)
    assert dump_compiled(after) == text
    assert str(ROOT / "corpus") not in text


def test_corpus_frontiers_are_legal_and_none_beats_the_selected_one(planning):
    sizes, total = {None, *(node.computation.size for node in planning.plan.nodes)}, 0.0
    selection = planning.outcome.selected.found.selection
    for listing in list_frontiers(planning.space, selection, planning.planner, 4):
        (selected,) = (each for each in listing.frontiers if each.selected)
        total += selected.cost
        assert len({each.identity for each in listing.frontiers}) == len(listing.frontiers) <= 4
        assert (not listing.frontiers[0].stores) == (
            planning.workload.deployment.raw_retained
            or not any(
                isinstance(n.computation.operator, op.Scan) for n in selected.compiled.plan.nodes
            )
        )
        for frontier in listing.frontiers:
            plan = frontier.compiled.plan
            assert validate_plan(plan) == []
            assert not any(each.problem for each in check_accuracy(plan).values())
            assert {node.computation.size for node in plan.nodes} <= sizes
            assert frontier.cost == plan_cost(plan) >= selected.cost * (1 - 1e-6)
    assert total == pytest.approx(plan_cost(planning.plan))
