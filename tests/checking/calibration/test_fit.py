"""The fit, on made-up timings whose true costs are known."""

from dataclasses import replace

import numpy as np
import pytest

from planner import plan_cost, select_plan
from planner.checking.calibration.fit import TIMED, Timing, amounts_of, fit
from planner.importers import load_document
from planner.ir.deployment import UnitCosts

TRUE = {"read_sample": 7e-6, "open_series": 2e-3, "process_value": 30e-6, "merge_item": 1e-6}
OVERHEAD = 0.1


def timing(milliseconds, **amounts):
    return Timing([amounts.get(name, 0.0) for name in TIMED], milliseconds)


def timings(costs, noise=0.0):
    """Each does one or two things, for 0.01 to 1,000 ms at the default prices."""
    random = np.random.default_rng(0)
    for _ in range(200):
        names = random.choice(list(costs), 2)
        amounts = {e: 10 ** random.uniform(-2, 3) / getattr(UnitCosts(), e) for e in names}
        exact = OVERHEAD + sum(costs[name] * amount for name, amount in amounts.items())
        yield timing(exact * random.lognormal(0, noise), **amounts)


def test_exact_timings_give_their_costs_and_overhead():
    fitted = fit([*timings(TRUE)])
    assert fitted.costs == pytest.approx(TRUE, rel=1e-3)
    assert fitted.overhead == pytest.approx(OVERHEAD, rel=1e-3)
    assert fitted.ratios == pytest.approx(1, rel=1e-3)
    assert fitted.rank_correlation > 0.999


def test_noise_biases_no_cost_and_shows_in_the_errors():
    fitted = fit([*timings(TRUE, noise=0.5)])
    for name, cost in TRUE.items():
        assert abs(fitted.costs[name] - cost) < 3 * fitted.errors[name] < cost / 2
    assert np.log(fitted.ratios).mean() == pytest.approx(0, abs=0.02)


def test_what_nothing_used_is_not_identified():
    fitted = fit([*timings(TRUE)])
    assert fitted.unidentified.keys() == set(TIMED) - TRUE.keys()
    assert "nothing that was timed" in fitted.unidentified["kll_update"]


def test_costs_that_always_come_together_are_not_identified():
    together = [timing(OVERHEAD + n * 1e-4, kll_update=n, counter_update=2 * n) for n in (1e4, 1e5)]
    fitted = fit([*timings(TRUE), *together])
    assert {"kll_update", "counter_update"} <= fitted.unidentified.keys()
    assert fitted.costs == pytest.approx(TRUE, rel=1e-3)


def test_a_cost_that_would_be_negative_is_zero_and_not_its_default():
    """Scans that take less time the more series they have."""
    scans = [
        timing(OVERHEAD + 7 - series * 1e-4, read_sample=1e6, open_series=series)
        for series in (10, 100, 1000, 10_000)
    ]
    fitted = fit([*timings({"read_sample": 7e-6}), *scans])
    assert fitted.costs["open_series"] == 0


def workload(**deployment):
    query = {"promql": "max_over_time(m[5m])", "every": "10s"}
    source = {"series": 100, "sample_interval": "15s"}
    return load_document({"sources": {"m": source}, "deployment": deployment, "queries": [query]})


def test_amounts_are_those_of_the_cost_model():
    """Every 10 s, 100 series are opened, and 20 samples of each are read and processed."""
    plan = select_plan(workload(ingestion=False, keep_results=False))
    amounts = dict(zip(TIMED, amounts_of(plan).sum(axis=0), strict=True))
    expected = {"open_series": 10, "read_sample": 200, "process_value": 200}
    assert amounts == pytest.approx(dict.fromkeys(TIMED, 0) | expected)


def test_amounts_times_any_prices_are_the_cpu_cost():
    plan = select_plan(workload(raw_retained=False))
    prices = {name: 1 + n / 7 for n, name in enumerate(TIMED)}
    priced = replace(plan, workload=workload(unit_costs=prices | {"keep_byte_second": 0}))
    assert (amounts_of(plan) @ [*prices.values()]).sum() == pytest.approx(plan_cost(priced))
