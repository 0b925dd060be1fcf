"""Plans built and broken by hand."""

from dataclasses import replace

import pytest

from planner import check_accuracy, plan_cost, select_plan, validate_plan
from planner import operators as op
from planner.functions import accumulators
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Lifetime, Node, Placement, Plan, Timing
from planner.ir.schedule import Maintenance, Schedule
from planner.ir.selection import Matcher, MatchOp
from planner.ir.time import ANY_TIME, MINUTE, Demand, Grid, Window
from planner.optimizer.validation.derivation import derivation_problem
from planner.optimizer.validation.partitions import partition
from tests.building import NO_RAW, workload


def by_hand(width=MINUTE, **keywords):
    """sum_over_time(x[5m]) from panes."""
    loaded = workload("sum_over_time(x[5m])", **keywords)
    (query,) = loaded.queries
    (window,) = query.expr.inputs
    (scan,) = window.inputs
    state = Expr(op.SummaryAgg(accumulators.SUM), (window,))
    panes = Expr(op.Panes(accumulators.SUM), (scan,))
    grid, five = Grid(width), Window(5 * MINUTE)
    arriving = Placement(
        Timing.INGESTION, Lifetime.NONE, Maintenance(grid), Demand(ANY_TIME, 0, width)
    )
    kept = Placement(Timing.INGESTION, Lifetime.ACROSS_EVALUATIONS, Maintenance(grid), Demand(grid))
    asked = Placement(Timing.QUERY, Lifetime.NONE, query.schedule, query.schedule.demand)
    finalize = op.FinalizeExactAccumulator(query.expr.operator, five)
    nodes = (
        Node(Computation.direct(scan), arriving),
        Node(Computation.direct(panes, layout=grid), kept, (0,)),
        Node(Computation(state, op.SummaryMerge(five), (panes,), layout=grid), asked, (1,)),
        Node(Computation(query.expr, finalize, (state,)), asked, (2,)),
    )
    return Plan(loaded, nodes, {"q1": 3})


def changed(plan, index, computation=None, placement=None, **fields):
    node = plan.nodes[index]
    node = replace(
        node,
        computation=replace(node.computation, **computation or {}),
        placement=replace(node.placement, **placement or {}),
        **fields,
    )
    return replace(plan, nodes=(*plan.nodes[:index], node, *plan.nodes[index + 1 :]))


def test_a_plan_built_by_hand_is_valid_and_costs_what_the_selected_one_does():
    plan = by_hand(deployment=NO_RAW)
    assert validate_plan(plan) == []
    assert check_accuracy(plan)["q1"].problem is None
    assert plan_cost(plan) == pytest.approx(plan_cost(select_plan(plan.workload)))


def test_a_plan_that_no_rule_offers_is_valid_and_costlier():
    assert validate_plan(by_hand(width=1000)) == []
    assert plan_cost(by_hand(width=1000)) > plan_cost(by_hand())


@pytest.mark.parametrize(
    ("break_it", "problem"),
    [
        (lambda: by_hand(width=2 * MINUTE), "off_grid"),
        (lambda: by_hand(phase="10s"), "off_grid"),
        (lambda: by_hand(phase=None), "off_grid"),
        (lambda: by_hand(deployment={"ingestion": False}), "no_ingestion"),
        (lambda: changed(by_hand(), 2, {"operator": op.SummaryMerge(Window(1))}), "does not give"),
        (lambda: changed(by_hand(), 2, {"layout": Grid(1000)}), "layout_mismatch"),
        (lambda: changed(by_hand(), 2, {"layout": None}), "needs a window layout"),
        (lambda: changed(by_hand(), 2, inputs=(3,)), "closes a cycle"),
        (lambda: changed(by_hand(), 2, inputs=(0,)), "gives something else"),
        (lambda: changed(by_hand(), 2, inputs=()), "0 inputs for 1 operands"),
        (lambda: changed(by_hand(), 0, placement={"timing": Timing.QUERY}), "not_yet_computed"),
        (lambda: changed(by_hand(), 1, placement={"timing": Timing.QUERY}), "not_kept"),
        (lambda: changed(by_hand(), 0, placement={"demand": Demand(ANY_TIME)}), "not_covered"),
        (lambda: changed(by_hand(), 1, placement={"lifetime": Lifetime.NONE}), "only stores"),
        (
            lambda: changed(by_hand(), 0, placement={"lifetime": Lifetime.ONE_EVALUATION}),
            "ingestion time has no evaluations",
        ),
        (lambda: changed(by_hand(), 2, placement={"context": Schedule(5)}), "other_context"),
        (lambda: replace(by_hand(), roots={}), "has no root"),
        (lambda: replace(by_hand(), roots={"q1": 2}), "its root gives"),
    ],
)
def test_a_broken_plan_says_what_is_wrong(break_it, problem):
    assert problem in "\n".join(validate_plan(break_it()))


def test_a_result_with_two_consumers_must_live_for_the_evaluation():
    plan = select_plan(workload("sum(x) + max(x)", deployment={"ingestion": False}))
    (shared,) = (
        n for n, e in enumerate(plan.nodes) if e.placement.lifetime is Lifetime.ONE_EVALUATION
    )
    assert plan.nodes[shared].computation.result.text == "x"
    (problem,) = validate_plan(changed(plan, shared, placement={"lifetime": Lifetime.NONE}))
    assert "has 2 consumers" in problem


def test_a_node_cannot_claim_steps_at_which_its_context_never_runs():
    """Or a query at an unknown phase could pass itself off as aligned, and read aligned panes."""
    plan = by_hand(phase=None)
    for index in (2, 3):
        plan = changed(plan, index, placement={"demand": Demand(Grid(MINUTE))})
    assert "does not give every step" in "\n".join(validate_plan(plan))


@pytest.mark.parametrize(
    ("text", "commutes"),
    [
        ("x * on (job) y", True),
        ("x + fill(0) y", True),
        ("x * on (job) group_left () y", False),
        ("x + fill_left(1) y", False),
        ("x - y", False),
    ],
)
def test_operands_may_change_places_only_where_that_changes_nothing(text, commutes):
    (query,) = workload(text).queries
    swapped = Computation(query.expr, query.expr.operator, query.expr.inputs[::-1])
    assert (derivation_problem(swapped) is None) is commutes


@pytest.mark.parametrize("pattern", ["[ab]", "(?i)A", r"\d"])
def test_a_filter_may_not_leave_out_a_class_of_characters(pattern):
    test = Matcher("code", MatchOp.NOT_REGEX, pattern)
    assert not partition([test], [[]])
    assert partition([], [[test], [replace(test, op=MatchOp.REGEX)]])


def test_a_prefix_and_a_suffix_are_not_taken_to_exclude_each_other():
    both = [Matcher("code", MatchOp.REGEX, pattern) for pattern in ("a.*", ".*b")]
    assert not partition(both[:1], [[both[0], replace(both[1], op=MatchOp.NOT_REGEX)]])


@pytest.mark.parametrize("k", ["Inf", "-Inf", "NaN"])
def test_a_top_k_of_a_top_k_may_have_any_k(k):
    inner = f"topk({k}, topk(5, x))"
    assert not validate_plan(select_plan(workload(f"sum({inner})", f"sum by (job) ({inner})")))
