"""The Python API, as docs/extending.md gives it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import planner
from planner import InfeasibleError, InputError, InvariantError, Planner
from planner.extension import Rule
from planner.optimizer.rules import RULES
from tests.building import workload

EXAMPLES = Path(planner.__file__).parent / "examples"
WINDOWS = ("sum_over_time(x[1h])", "sum_over_time(x[2h])")
IDLE = Rule("idle", "pass2", "Offers nothing.", lambda memo: ())


def names(chosen):
    return [rule.name for rule in chosen.rules]


def test_a_result_has_the_plan_and_both_costs():
    loaded = workload(*WINDOWS)
    result = Planner().plan(loaded)
    alone = [Planner(rules=()).plan(workload(text)).cost for text in WINDOWS]
    assert result.cost == planner.plan_cost(result.plan) < result.baseline_cost
    assert result.baseline_cost == pytest.approx(sum(alone))
    assert planner.select_plan(loaded) == result.plan


def test_paths_are_strings_or_paths_one_or_many():
    file = EXAMPLES / "slo.yaml"
    first, *others = map(planner.load_workload, (file, str(file), [str(file)], iter([file])))
    assert others == [first] * 3
    with pytest.raises(TypeError, match="load_workload"):
        Planner().plan(str(file))


def test_no_plan_is_an_error_that_names_the_query():
    loaded = workload("quantile_over_time(0.5, x[5m])", deployment={"raw_retained": False})
    with pytest.raises(InfeasibleError, match="no plan for q1"):
        Planner().plan(loaded)
    assert "no plan for 1" in repr(Planner().run_stages(loaded))


def test_rules_are_names_or_objects_and_run_in_one_order():
    given = ["tumbling_panes", IDLE, RULES["exact_accumulator"], "tumbling_panes"]
    assert names(Planner(given)) == ["exact_accumulator", "idle", "tumbling_panes"]
    assert names(Planner(given, disabled_rules=["idle", RULES["tumbling_panes"], "kll"])) == [
        "exact_accumulator"
    ]
    assert names(Planner("kll")) == ["kll"]


def test_a_rule_with_a_built_in_name_takes_its_place():
    loaded, rest = workload(*WINDOWS), ["exact_accumulator", "kept_steps"]
    stub = Planner([*rest, replace(IDLE, name="tumbling_panes")])
    assert names(stub) == ["exact_accumulator", "tumbling_panes", "kept_steps"]
    assert stub.plan(loaded).cost > Planner([*rest, "tumbling_panes"]).plan(loaded).cost


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["kept_step"], "Did you mean kept_steps"),
        ([len], "neither a Rule nor the name of one"),
        (["kll", replace(IDLE, name="kll")], "two different rules are named 'kll'"),
    ],
)
def test_wrong_rules_are_refused(rules, message):
    with pytest.raises(InputError, match=message):
        Planner(rules)


def test_a_faulty_rule_is_named():
    with pytest.raises(InvariantError, match=r"idle broke .* no Computation"):
        Planner([replace(IDLE, offers=lambda memo: memo.groups)]).plan(workload("x"))
    with pytest.raises(ZeroDivisionError, match="in the rule idle"):
        Planner([replace(IDLE, offers=lambda memo: 1 / 0)]).plan(workload("x"))


def test_dir_lists_the_api_and_every_repr_is_short():
    assert dir(planner) == planner.__all__
    loaded = workload(*({"id": f"{n}" * 500, "promql": f"sum(x{n})"} for n in range(60)))
    result = Planner().plan(loaded)
    for value in (loaded, result, result.plan, result.planner, result.planner.rules):
        assert len(repr(value)) < 12 * 80


def test_planners_in_threads_give_what_they_give_alone():
    def cost(series, rules):
        queries = [f"sum by (a) (rate(x[{minutes}m]))" for minutes in range(2, 6)]
        return Planner(rules).plan(workload(*queries, source={"series": series})).cost

    jobs = [(10, None), (1000, None), (100_000, ()), (7, ["exact_accumulator", "tumbling_panes"])]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            together = list(pool.map(cost, *zip(*jobs, strict=True)))
    finally:
        sys.setswitchinterval(interval)
    assert together == [cost(*job) for job in jobs]
