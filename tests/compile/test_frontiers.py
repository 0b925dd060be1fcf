from itertools import product

import pytest

from planner.compile.frontiers import Frontier, list_frontiers
from planner.compile.split import compile_plan
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.physical.space import Selection
from planner.runtime.engine import run
from tests.building import NO_RAW, planned, workload
from tests.runtime.running import cells, samples_of

SUM_OF_RATES = "sum by (job) (rate(m[1m]))"
PLACEMENTS = [
    set(),
    {"counter panes of m"},
    {"kept steps of rate(m[1m])"},
    {f"kept steps of {SUM_OF_RATES}"},
]


def listings(planning, limit=12):
    selection = planning.outcome.selected.found.selection
    return list_frontiers(planning.space, selection, planning.planner, limit)


def frontiers(loaded, limit=12):
    (listing,) = listings(planned(loaded), limit)
    return listing.frontiers


def reads(frontier):
    return {store.result.text for store in frontier.identity}


def test_a_sum_of_rates_offers_both_placements_and_rate_always_comes_first():
    (listing,) = listings(planned(workload(SUM_OF_RATES)))
    assert [reads(each) for each in listing.frontiers] == PLACEMENTS
    assert [each.fully_precomputed for each in listing.frontiers] == [False, False, False, True]
    assert not listing.bound_hit
    for frontier in listing.frontiers:
        computations = [node.computation for node in frontier.compiled.plan.nodes]
        grouped = [each for each in computations if getattr(each.operator, "grouping", None)]
        assert [each.operands[0].text for each in grouped] == ["rate(m[1m])"]


def test_every_placement_gives_the_same_answers():
    """A reset in one series would be hidden, or would spoil the rest, if Sum came first."""
    seconds = range(5, 300, 10)
    samples = samples_of(
        {
            "m job=a instance=1": {time: 1000 + 2 * time for time in seconds},
            "m job=a instance=2": {
                time: 1000 + time if time < 150 else time - 145 for time in seconds
            },
            "m job=b": {time: 1000 + 5 * time for time in seconds},
        }
    )
    found = frontiers(workload(SUM_OF_RATES))
    assert len(found) == 4
    for frontier in found:
        answers = [cells(each.result) for each in run(frontier.compiled, samples, 120_000, 240_000)]
        assert answers == [pytest.approx({"job=a": 3, "job=b": 5})] * 3


def test_unit_costs_move_the_selected_frontier():
    def selected(**unit_costs):
        found = frontiers(workload(SUM_OF_RATES, deployment={"unit_costs": unit_costs}))
        (one,) = (each for each in found if each.selected)
        return reads(one)

    assert selected(keep_byte_second=1) == PLACEMENTS[0]
    assert selected() == PLACEMENTS[1]
    assert selected(ingestion_weight=0.1) == PLACEMENTS[3]


def test_only_what_the_deployment_allows_is_listed():
    assert [reads(each) for each in frontiers(workload(SUM_OF_RATES, deployment=NO_RAW))] == (
        PLACEMENTS[1:]
    )
    nothing_kept = {"ingestion": False, "keep_results": False}
    assert [reads(each) for each in frontiers(workload("m", deployment=nothing_kept))] == [set()]


def test_a_shared_result_is_cut_once():
    """Below the shared rate there are two cuts. Above it, each query may keep its own result."""
    found = frontiers(workload("sum(rate(m[1m]))", "max(rate(m[1m]))"), limit=50)
    below = [set(), {"counter panes of m"}, {"kept steps of rate(m[1m])"}]
    total, peak = {"kept steps of sum(rate(m[1m]))"}, {"kept steps of max(rate(m[1m]))"}
    expected = [cut | own for cut in below for own in (set(), total, peak)] + [total | peak]
    assert sorted(sorted(reads(each)) for each in found) == sorted(map(sorted, expected))


def test_independent_queries_are_listed_apart():
    planning = planned(workload(*(f"sum(rate(m{number}[1m]))" for number in range(5)), "vector(1)"))
    assert sorted(len(each.frontiers) for each in listings(planning)) == [1, 4, 4, 4, 4, 4]


@pytest.mark.parametrize("limit", [3, 5])
def test_the_bound_keeps_both_extremes_and_the_selected_frontier(limit):
    query = " + ".join(f"sum(rate(m{number}[1m]))" for number in range(6))
    (listing,) = listings(planned(workload(query)), limit)
    assert listing.bound_hit
    assert len(listing.frontiers) == limit
    first, *between, last = listing.frontiers
    assert (reads(first), last.fully_precomputed) == (set(), True)
    assert sum(each.selected for each in between) == 1


def test_the_fully_precomputed_frontier_is_listed_where_an_input_is_kept_too():
    """Group b could work out `m * 8` from the kept `m`, and read no more stores for it."""
    panels = [("m", "b"), ("m * 8", "a"), ("m * 8", "b")]
    hour = {"span": "1h", "step": "1m"}
    queries = [{"promql": text, "group": group, "range": hour} for text, group in panels]
    loaded = workload(*queries, deployment={"unit_costs": {"keep_byte_second": 1e-5}})
    assert any(each.fully_precomputed for each in frontiers(loaded, limit=4))


def test_a_bound_that_just_fits_is_not_hit():
    planning = planned(workload(SUM_OF_RATES))
    assert [listings(planning, limit)[0].bound_hit for limit in (3, 4)] == [True, False]


def test_a_sketch_sized_for_a_loose_target_never_serves_a_tight_one():
    queries = [
        {"promql": f"quantile_over_time(0.9, m[{window}])", "accuracy": {"max_error": error}}
        for window, error in (("1h", 0.1), ("1m", 0.001))
    ]
    found = frontiers(workload(*queries, deployment={"families": ["kll"]}), limit=50)
    assert len(found) > 4
    for frontier in found:
        assert not any(each.problem for each in check_accuracy(frontier.compiled.plan).values())


def every_plan(space):
    """By brute force."""

    def complete(roots, inputs):
        used = {*roots.values(), *(each for chosen in inputs.values() for each in chosen)}
        if (number := max(used - inputs.keys(), default=None)) is None:
            yield space.plan(Selection(roots, inputs), space.memo.workload)
            return
        for chosen in product(*space.producers[number]):
            yield from complete(roots, {**inputs, number: chosen})

    for roots in product(*space.roots.values()):
        yield from complete(dict(zip(space.roots, roots, strict=True)), {})


@pytest.mark.parametrize(
    "queries",
    [
        [SUM_OF_RATES],
        ["rate(m[1m]) / rate(m[5m])"],
        ["max_over_time(m[10m:1m])"],
        ["sum_over_time(m[2m])", {"promql": "sum_over_time(m[3m])", "every": "3m"}],
    ],
    ids=str,
)
def test_the_list_agrees_with_brute_force(queries):
    planning, cheapest = planned(workload(*queries)), {}
    for plan in every_plan(planning.space):
        identity = Frontier(compile_plan(plan), 0.0, selected=False).identity
        cheapest[identity] = min(cheapest.get(identity, float("inf")), plan_cost(plan))
    (listing,) = listings(planning, 200)
    assert {each.identity: each.cost for each in listing.frontiers} == pytest.approx(cheapest)
