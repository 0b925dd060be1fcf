"""Which sketch answers a distinct count, an L2 norm or an entropy, and what is said of it."""

import pytest

from planner import check_accuracy, validate_plan
from planner import operators as op
from planner.ir.plan import Size
from planner.ir.reasons import PruneReason
from planner.optimizer.accuracy.error import sketch_error
from planner.optimizer.cost.model import CostModel
from planner.sketches import FAMILIES
from planner.sketches.family import LISTED_ERRORS
from tests.building import NO_RAW, planned, summary, workload

IGNORING = {"ignore_accuracy_guarantees": True}
ROWS = "FROM t WHERE ts > now() - INTERVAL 1 HOUR AND ts <= now()"
DISTINCT = f"SELECT count(DISTINCT u) {ROWS}"
ENTROPY = f"SELECT entropy(u) {ROWS}"
L2 = f"SELECT sqrt(sum(c * c)) FROM (SELECT count(*) c {ROWS} GROUP BY u)"
BY_GROUP = f"SELECT g, entropy(u) {ROWS} GROUP BY g"


def flows(*queries, values=10**6, groups=10, rate=10**6, families=None, **accuracy):
    columns = {
        "ts": "timestamp",
        "u": {"type": "text", "distinct": values, "nullable": False},
        "g": {"type": "text", "distinct": groups},
    }
    table = {"type": "table", "time_column": "ts", "rows_per_second": rate, "columns": columns}
    return workload(
        *({"sql": each, "dialect": "duckdb"} for each in queries),
        sources={"t": table},
        deployment={**NO_RAW, **({"families": families} if families else {})},
        accuracy={"max_error": 0.1, **accuracy},
    )


def kept_bytes(loaded, **options):
    plan = planned(loaded, **options).plan
    model, nodes = CostModel(loaded), plan.nodes
    return sum(
        model.kept_bytes(nodes[index].computation, nodes[index].placement, retention)
        for index, retention in plan.retention().items()
        if nodes[index].computation.size
    )


@pytest.mark.parametrize(
    ("family", "statistic", "reached"),
    [
        ("hll", "distinct", 5),
        ("kmv", "distinct", 7),
        ("univmon", "distinct", 7),
        ("univmon", "l2", 7),
    ],
)
def test_each_size_reaches_its_listed_error(family, statistic, reached):
    sizes = [Size(family, each) for each in FAMILIES[family].parameters]
    for size, listed in list(zip(sizes, LISTED_ERRORS, strict=False))[:reached]:
        assert sketch_error(size, 0.01, op.Aggregate(statistic)).within(listed)


@pytest.mark.parametrize("family", ["hll", "kmv", "univmon"])
def test_a_bound_grows_as_delta_shrinks_until_there_is_none(family):
    size, distinct = Size(family, FAMILIES[family].parameters[0]), op.Aggregate("distinct")
    bounds = [sketch_error(size, 10.0**-power, distinct).bound for power in range(1, 300, 7)]
    assert bounds == sorted(bounds)
    assert bounds[0] < 0.1 < 1 <= bounds[-1]


def test_a_smaller_delta_buys_a_larger_size():
    # With s = 1.039 √(2 ln(2/δ) / 2^lg_k), s / (1 - s) at lg_k = 11 is 0.081, and then 0.114.
    sketches = [
        summary(flows(DISTINCT, failure_probability=each))["sketches"] for each in (1e-2, 1e-4)
    ]
    assert sketches == [["Hll(lg_k=11)"], ["Hll(lg_k=13)"]]


def test_only_kmv_and_univmon_reach_the_tightest_error():
    assert summary(flows(DISTINCT, max_error=0.001, families=["hll"]))["status"] == "infeasible"
    assert summary(flows(DISTINCT, max_error=0.001))["status"] == "optimal"


def test_one_univmon_has_a_guarantee_for_each_statistic_but_entropy():
    plan = planned(flows(DISTINCT, L2, ENTROPY), **IGNORING).plan
    assert validate_plan(plan) == []
    assert sum(isinstance(each.computation.operator, op.Panes) for each in plan.nodes) == 1
    distinct, l2, entropy = check_accuracy(plan).values()
    assert (distinct.problem, l2.problem) == (None, None)
    assert entropy.guarantee is None
    assert "no guarantee on entropy" in entropy.problem


def test_a_size_with_no_bound_at_the_targets_delta_has_no_guarantee():
    plan = planned(flows(L2, failure_probability=1e-12), **IGNORING).plan
    (verdict,) = check_accuracy(plan).values()
    assert verdict.guarantee is None
    assert "no bound at δ = 1e-12" in verdict.problem


def test_what_has_no_guarantee_is_pruned_with_the_flag_named():
    run = planned(flows(BY_GROUP, max_error=0.9))
    refusals = [each.refusal for each in run.pruned if not each.candidate.computation.size]
    assert [each.reason for each in refusals] == [PruneReason.NO_GUARANTEE] * 2
    assert all("--ignore-accuracy-guarantees" in each.detail for each in refusals)
    assert "--ignore-accuracy-guarantees" in run.outcome.infeasible["q1"].reason


@pytest.mark.parametrize(
    ("groups", "rate", "sketch"),
    [
        (1, 10**6, "UnivMon"),
        (500, 10**6, "UnivMon"),
        (8000, 10**6, "Hydra(width=256,"),
        (100_000, 10**7, "Hydra(width=4096,"),  # 1,024 cells would each hold 98 groups.
        (100_000, 10**4, "UnivMon"),  # Each group has 6 rows in a pane, which it holds as they are.
    ],
)
def test_hydra_wins_only_with_very_many_busy_groups(groups, rate, sketch):
    (found,) = summary(flows(BY_GROUP, groups=groups, rate=rate), **IGNORING)["sketches"]
    assert found.startswith(sketch)


def test_a_sketch_is_sized_by_its_distinct_values():
    # 61 panes, each a header of 32 bytes and 50 hashes of 8, and 64 bytes for the one series.
    assert kept_bytes(flows(DISTINCT, values=50, families=["kmv"])) == 61 * (32 + 50 * 8) + 64


def test_hydra_pays_for_its_list_of_groups():
    """With one value, each group has a row of 16 bytes in three cells, and 16 bytes in the list."""
    loaded = flows(BY_GROUP, values=1, groups=8000, families=["hydra"])
    pane = 32 + 8000 * (3 * 16 + 16) + 3 * 256 * 16
    assert kept_bytes(loaded, **IGNORING) == pytest.approx(61 * pane + (8000 + 1) * 64)
