"""The strategies reach what they are meant to."""

import json

import numpy as np
import pytest

from fuzz.campaign.drawing import draw
from fuzz.case import Case, Language, Recipe, text_of
from fuzz.relations import Trial
from fuzz.relations.running import Rehearsal
from fuzz.relations.samples import samples_for
from fuzz.strategies import cases
from planner.frontend.sql.dialects import Dialect
from planner.importers import load_document
from planner.ir.deployment import Engine
from planner.ir.reasons import PruneReason
from planner.ir.time import MINUTE
from planner.optimizer.rules import RULES
from tests.fuzz.trials import case

ONLY_ON_PROMETHEUS = {"not_on_engine", "left_as_written", "too_stale", "rule_order"}


@pytest.fixture(scope="module")
def drawn():
    strategy = cases()
    return [draw(strategy, 1, number) for number in range(300)]


def language(drawn_case):
    (only,) = set(map(Language.of, drawn_case.workload["queries"]))
    return only


def test_languages_and_dialects_are_mixed(drawn):
    assert 0.15 < sum(language(each) is Language.SQL for each in drawn) / len(drawn) < 0.35
    queries = [query for each in drawn for query in each.workload["queries"]]
    assert {each.get("dialect") for each in queries} == {None, *Dialect}
    assert any("metricsql" in each for each in queries)


@pytest.mark.parametrize("wanted", Language)
def test_one_language_can_be_drawn_alone(wanted):
    assert {language(draw(cases(language=wanted), 1, number)) for number in range(12)} == {wanted}


def test_every_rule_fires_and_every_prune_reason_is_given(drawn):
    # A cost overflows only with facts that are beyond any real source's.
    wanted = {rule.name for rule in RULES.values() if rule.engine is Engine.BUNDLED}
    wanted |= set(PruneReason) - {PruneReason.UNCOSTABLE} - ONLY_ON_PROMETHEUS
    for each in drawn:
        run = Trial(each).original
        pruned = [*run.space.pruned.values(), *run.planning.outcome.pruned.values()]
        pruned += [candidate.refusal for candidate in run.planning.pruned]
        wanted -= run.rules_fired | {why.reason for why in pruned}
        if not wanted:
            break
    assert wanted == set()


def test_workloads_vary_and_leave_no_fact_to_be_assumed(drawn):
    workloads = [load_document(each.workload) for each in drawn]
    schedules = [query.schedule for each in workloads for query in each.queries]
    assert {len(each.queries) for each in workloads} == {1, 2, 3, 4, 5, 6}
    assert {(s.every is None, s.phase is None, s.range is None) for s in schedules} == {
        (unknown, unphased, instant)
        for unknown, unphased in ((False, False), (False, True), (True, True))
        for instant in (False, True)
    }
    series = {
        facts.get("series", 1) for each in drawn for facts in each.workload["sources"].values()
    }
    assert max(series) / min(series) >= 1e6
    assert [each.provenance.assumptions for each in workloads if each.provenance.assumptions] == []


def test_cases_are_plain_json(drawn):
    for each in drawn:
        assert Case.from_json(json.loads(json.dumps(each.to_json(), allow_nan=False))) == each


def test_data_has_the_hard_values_and_keeps_to_its_facts(drawn):
    seen = set()
    for each in [each for each in drawn if language(each) is Language.PROMQL][:80]:
        workload = load_document(each.workload)
        samples = samples_for(workload, each.data, each.data.start + MINUTE)
        values = samples.values[~samples.stale]
        found = {
            "nan": np.isnan(values),
            "+inf": values == np.inf,
            "-inf": values == -np.inf,
            "-0": (values == 0) & np.signbit(values),
            "stale": samples.stale,
        }
        seen |= {name for name, where in found.items() if where.any()}
        sources = [*each.workload["sources"].values(), each.workload.get("source_defaults", {})]
        if all(facts.get("non_negative", True) for facts in sources):
            assert not (values < 0).any()
    assert seen == {"nan", "+inf", "-inf", "-0", "stale"}


def test_a_counter_rises_skips_gaps_and_resets():
    recipe = Recipe((("1", "2", "gap", "reset"),))
    samples = samples_for(load_document(case("rate(c[5m])").workload), recipe, 0)
    assert samples.values[:6].tolist() == [1, 3, 0, 1, 3, 0]


def test_samples_lie_on_both_edges_of_a_window_and_beside_them():
    workload = load_document(case("sum_over_time(x[91s] offset 7s)").workload)
    samples = samples_for(workload, Recipe(shift=1), 0)
    assert {-98_000, -97_999, -7_000, -6_999} <= set(samples.times.tolist())


def test_seed_queries_are_mixed_in_with_facts_and_data():
    seed = 'histogram_quantile(0.9, sum by (le) (rate(http_bucket{job="api",path=~"/a|/b"}[5m])))'
    strategy = cases([{"promql": seed}, {"promql": "up[5m]"}], Language.PROMQL)
    some = [draw(strategy, 1, number) for number in range(20)]
    texts = {text_of(query) for each in some for query in each.workload["queries"]}
    assert texts > {seed, "up[5m]"}
    assert any("http_bucket" in each.workload["sources"] for each in some)
    for each in some:
        load_document(each.workload)
    plan = Trial(case(seed)).original.plan
    assert Rehearsal(plan.workload, Recipe()).checks(plan)[0].compared > 0
