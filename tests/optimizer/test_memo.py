from itertools import product

import pytest

from planner import operators as op
from planner.documents.stages import stage_document
from planner.errors import InputError, InvariantError
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Offer, hash_cons
from tests.building import NO_RAW, planned, workload

SEVEN = (
    "avg by (job) (quantile_over_time(0.5, data[5m]) / quantile_over_time(0.5, data[5m])"
    " + quantile_over_time(0.9, data[5m]))"
)
P99 = "quantile_over_time(0.99, data[10m])"


def document(loaded, until, **keywords):
    return stage_document(planned(loaded, run_until=until), **keywords)


def test_equal_quantiles_are_one_group():
    # The selector, its range, two quantiles, the ratio, the sum and the average.
    assert len(hash_cons(workload(SEVEN)).groups) == 7


def test_spelling_does_not_split_a_group_and_a_literal_does_not_join_two():
    same = workload('sum by (a, b) (x{c="1",d="2"})', '(sum(x{d="2",c="1"}) by (b, a))')
    assert len(hash_cons(same).groups) == 3
    assert len(hash_cons(workload("x > 5", "y > 5")).groups) == 6


def brute_force(step, roots):
    """Every assignment of candidates to all groups, as far as the roots reach it, sizes aside."""
    groups = {group["id"]: group["candidates"] for group in step["groups"]}
    found = set()
    for picks in product(*groups.values()):
        picked = dict(zip(groups, picks, strict=True))
        reached, stack = set(), list(roots)
        while stack:
            candidate = picked[group := stack.pop()]
            reached.add((group, candidate["operator"], tuple(candidate["children"])))
            stack += candidate["children"]
        found.add(frozenset(reached))
    return found


def test_the_count_of_choices_equals_a_brute_force_listing():
    stages = document(workload(SEVEN), "stage1_pass1", max_candidates=100)
    listing = brute_force(stages["memo"]["steps"][-1], stages["stage0_logical"]["roots"].values())
    enumeration = stages["memo"]["enumeration"]
    # Three ways for each of two quantiles, and two for the average.
    assert enumeration["count"] == len(listing) == len(enumeration["choices"]) == 3 * 3 * 2
    assert enumeration["complete"]
    stage1 = stages["stage1_logical_asap_optimization"]
    dags = {
        frozenset((node["id"], node["operator"], tuple(node["children"])) for node in dag["nodes"])
        for dag in stage1["candidates"]
    }
    assert dags == listing
    assert not stage1["capped"]


def test_counting_does_not_list():
    loaded = workload(*(f"sum(rate(m{n}[5m]))" for n in range(40)))
    stages = document(loaded, "stage1_pass1", max_enumerated=3, max_candidates=2)
    enumeration = stages["memo"]["enumeration"]
    assert (enumeration["count"], len(enumeration["choices"])) == (4**40, 3)
    assert not enumeration["complete"]
    assert stages["stage1_logical_asap_optimization"]["capped"]


def floors(stages):
    groups = stages["memo"]["steps"][-1]["groups"]
    return {f for g in groups for c in g["candidates"] for f in c["input_requirements"] if f}


@pytest.mark.parametrize(("error", "floor"), [(0.01, "Kll(k=269)"), (0.005, "Kll(k=547)")])
def test_a_floor_is_the_smallest_size_within_the_target(error, floor):
    target = {"max_error": error, "failure_probability": 0.01, "metric": "rank"}
    assert floors(document(workload(P99, accuracy=target), "stage1_pass2")) == {floor}


def test_a_shared_estimate_has_the_floor_of_its_loosest_query():
    queries = [
        {"promql": P99, "accuracy": {"max_error": e, "metric": "rank"}} for e in (0.005, 0.01)
    ]
    assert floors(document(workload(*queries, P99), "stage1_pass2")) == {"Kll(k=269)"}


@pytest.mark.parametrize(
    ("query", "target", "deployment", "family", "reason"),
    [
        (P99, None, None, "kll", "exact_target"),
        (P99, {"max_error": 0.01, "metric": "relative"}, None, "kll", "metric_mismatch"),
        (P99, {"max_error": 0.01, "metric": "absolute"}, None, "ddsketch", "metric_mismatch"),
        (f"2 * {P99}", {"max_error": 0.01}, None, "kll", "no_contract"),
        (f"{P99} > 3", {"max_error": 0.01}, None, "ddsketch", "no_contract"),
        (P99, {"max_error": 0.01}, None, "ddsketch", "sign_unknown"),
        (P99, {"max_error": 0.0001}, None, "kll", "target_too_tight"),
        (P99, {"max_error": 0.1, "failure_probability": 0}, None, "kll", "target_too_tight"),
        (P99, {"max_error": 0.01}, {"families": ["ddsketch"]}, "kll", "family_unavailable"),
    ],
)
def test_an_estimate_that_no_query_can_use_is_pruned(query, target, deployment, family, reason):
    stages = document(workload(query, accuracy=target, deployment=deployment), "stage1_pass2")
    pruned = stages["stage1_logical_asap_optimization"]["pruned_candidates"]
    estimates = [each for each in pruned if each["operator"].startswith("SummaryEstimate")]
    assert {each["origin"]: each["reason"] for each in estimates}[family] == reason


def test_a_wrong_offer_names_its_rule():
    memo = hash_cons(workload("sum(x)", "max(x)", deployment=NO_RAW))
    total, largest = (query.expr for query in memo.workload.queries)
    with pytest.raises(InvariantError, match=r"careless broke an invariant: .* does not give sum"):
        memo.extended([Offer(Computation(total, largest.operator, largest.inputs))], "careless")
    with pytest.raises(InvariantError, match="forgetful broke an invariant: nothing computes"):
        memo.extended(
            [Offer(Computation(total, op.ReadKept(), (Expr(op.KeptSteps(), (total,)),)))],
            "forgetful",
        )


def test_an_unknown_rule_or_family_is_bad_input():
    with pytest.raises(InputError, match="Did you mean kept_steps"):
        planned(workload("x"), disabled_rules=["kept_step"])
    with pytest.raises(InputError, match=r"workload\.yaml:\d+: .*one of kll, ddsketch"):
        planned(workload("x", deployment={"families": ["kl"]}))
