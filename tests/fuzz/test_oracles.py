"""The oracles that need no selected plan. Each holds, and then shows a fault of its kind."""

from dataclasses import replace

import pytest

from fuzz.campaign.drawing import draw
from fuzz.case import Language, Recipe
from fuzz.relations import RELATIONS, Trial, Verdict
from fuzz.strategies import near_miss_cases
from planner import operators as op
from planner.cardinality import selectivity
from planner.checking.offered import offered_plans
from planner.errors import InvariantError
from planner.functions import AGGREGATIONS
from planner.functions.definition import Sign
from planner.importers import lowering
from planner.ir import contract
from planner.ir.reasons import PruneReason
from planner.ir.selection import Grouping
from planner.ir.shape import Shape
from planner.optimizer.accuracy import check, tolerance
from planner.optimizer.cost.model import CostModel
from planner.optimizer.memo import floors
from planner.optimizer.physical.space import Pruned
from planner.optimizer.selection import select
from planner.optimizer.validation import algebra
from planner.runtime.kernels import panes
from planner.sketches import FAMILIES
from tests.fuzz.trials import case, checked

ONCE = {"every": "once", "phase": None, "interval": "15s"}
LOOSE = {"accuracy": {"max_error": 0.5}, **ONCE}
P90 = "quantile_over_time(0.9, x[{}])"
MOST_DISTINCT = case("max(distinct_over_time(x[5m]))", language="metricsql", **LOOSE)
UNEVEN = Recipe((("1", "7", "2"), ("250", "0.1")))


def counts_by_counting(patch):
    """In the rule and in the validator alike, so that only running the plan can show it."""
    patch.setitem(AGGREGATIONS, "count", replace(AGGREGATIONS["count"], combiner="count"))
    patch.setitem(algebra._MERGES, ("count", "count"), "count")


def takes_a_pane_late(patch):
    fill = panes.fill
    patch.setattr(
        panes, "fill", lambda store, at, frame: fill(store, replace(at, times=at.times + 1), frame)
    )


def adds_no_errors(patch):
    true = op.Binary.contract
    patch.setattr(op.Binary, "contract", lambda *node: replace(true(*node), adds=False))


def loses_offsets(patch):
    lower = lowering.promql.lower
    patch.setattr(
        lowering.promql, "lower", lambda text, **keys: lower(text.replace("offset 1m", ""), **keys)
    )


def prunes_every_store(patch):
    def prune(space, prices):
        stores = (n for n in space.producers if space.candidates[n].computation.is_store)
        return space.without(dict.fromkeys(stores, Pruned(PruneReason.DOMINATED)))

    patch.setattr(select, "prune", prune)


def prunes_the_floor(patch):
    meets = floors.meets
    patch.setattr(floors, "meets", lambda size, floor: meets(size, floor) and size != floor)


def ignores_the_probability(patch):
    patch.setitem(FAMILIES.built_in, "kll", replace(FAMILIES["kll"], error=lambda k, _: 1 / k))


def ignores_the_scope(patch):
    patch.setattr(tolerance, "result_values", lambda *_: 1.0)


def ignores_the_fold(patch):
    for module in (tolerance, check):
        patch.setattr(module, "estimates_per_value", lambda *_: 1.0)


def keeps_label_order(patch):
    patch.setattr(Grouping, "__post_init__", lambda _: None)


def ignores_the_facts(patch):
    patch.setattr(selectivity, "_within_source", lambda *_: Shape(samples_per_second=10))


def sees_no_signs(patch):
    patch.setattr(Sign, "non_negative", lambda *_: True)


def ignores_matchers(patch):
    patch.setattr(selectivity, "_share", lambda *_: 1.0)


def merges_for_free(patch):
    patch.setattr(op.panes, "_merge_panes", lambda *_: 0.0)


def overcharges_memory(patch):
    kept_bytes = CostModel.kept_bytes
    patch.setattr(CostModel, "kept_bytes", lambda *store: 1000 * kept_bytes(*store))


@pytest.mark.parametrize(
    ("name", "tried", "plant"),
    [
        ("any-plan", case("count(x)", "count by (job) (x)", **ONCE), counts_by_counting),
        ("any-plan", case("sum_over_time(x[2m])", interval="1m"), takes_a_pane_late),
        (
            "any-plan",
            case(f"{P90.format('5m')} * {P90.format('9m')}", data=UNEVEN, **LOOSE),
            adds_no_errors,
        ),
        ("reference-agrees", case("sum_over_time(x[2m:1m] offset 1m)", data=UNEVEN), loses_offsets),
        ("unpruned-agrees", case("sum_over_time(x[10m])"), prunes_every_store),
        ("sketches-offered", case(P90.format("5m"), **LOOSE), prunes_the_floor),
        ("surer-costs-error", case(P90.format("5m"), **LOOSE), ignores_the_probability),
        ("surer-costs-error", case(P90.format("5m"), **LOOSE), ignores_the_scope),
        ("surer-costs-error", MOST_DISTINCT, ignores_the_fold),
        ("spelled-alike", case("sum by (job, zone) (x)"), keeps_label_order),
        ("series-counted", case("x"), ignores_the_facts),
        ("shapes-observed", case('x{job="a"}'), ignores_matchers),
        ("shapes-observed", case("x - 1"), sees_no_signs),
        ("work-counted", case("sum_over_time(x[1h])"), merges_for_free),
        ("work-counted", case("sum_over_time(x[1h])"), overcharges_memory),
    ],
)
def test_an_oracle_shows_a_fault_of_its_kind(name, tried, plant, monkeypatch):
    assert not RELATIONS[name].searches
    assert checked(name, tried).verdict is Verdict.HOLDS
    plant(monkeypatch)
    assert checked(name, tried).verdict is Verdict.VIOLATED


def test_offered_plans_reach_every_operator_on_offer():
    trial = Trial(case("sum(rate(c[1h]))", 'sum by (job) (rate(c{zone="a"}[1h]))', interval="15s"))
    on_offer = {type(trial.space.candidates[n].computation.operator) for n in trial.space.producers}
    reached = {
        type(n.computation.operator)
        for plan in offered_plans(trial.space, trial.case.choices)
        for n in plan.nodes
    }
    assert reached == on_offer >= {op.RaggedMerge, op.PanesFromStates, op.KeyFilter, op.ReadKept}


@pytest.mark.parametrize("text", ["limit_ratio(0.5, x)", "info(x offset 1m)", "rate(c[2 * 1m])"])
def test_the_reference_is_silent_on_what_it_lacks(text):
    assert checked("reference-agrees", case(text)) is None


@pytest.mark.parametrize("language", Language)
def test_a_near_miss_workload_is_of_different_queries_in_one_language(language):
    for number in range(8):
        queries = draw(near_miss_cases(number, language), 1, number).workload["queries"]
        assert set(map(Language.of, queries)) == {language}
        assert len({repr({**each, "id": ""}) for each in queries}) > 1


def test_a_rank_error_that_is_said_to_survive_a_sum_is_refused(monkeypatch):
    tried = case(f"sum({P90.format('5m')})", **LOOSE)
    assert checked("any-plan", tried).verdict is Verdict.HOLDS
    monkeypatch.setattr(contract, "_RELATIVE", contract.ANY_ERROR)
    with pytest.raises(InvariantError, match="computes with a rank"):
        checked("any-plan", tried)
