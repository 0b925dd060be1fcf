"""What is timed is what is modelled. No test here looks at how long anything took."""

from itertools import count

import numpy as np
import pytest

from planner import load_workload, select_plan
from planner.checking.calibration import steady
from planner.checking.calibration.arrivals import Arrivals
from planner.checking.calibration.fit import TIMED, Fit, amounts_of
from planner.checking.calibration.probes import PROBES, Probe, time_probes
from planner.checking.calibration.steady import START, measure
from planner.cli.calibrate import costs_file
from planner.compile.split import compile_plan
from planner.importers import load_document
from planner.ir.deployment import UnitCosts
from planner.ir.time import MINUTE
from planner.optimizer.cost.plan_cost import node_costs
from planner.runtime.samples import Samples
from tests.building import ROOT
from tests.cli.calling import call


def workload(query, series=40, **deployment):
    labels = {"code": 4, "job": 5}
    source = {"type": "counter", "series": series, "sample_interval": "15s", "labels": labels}
    queries = [{"promql": query, "every": "1m", "phase": "0s"}]
    return load_document({"sources": {"m": source}, "deployment": deployment, "queries": queries})


def test_data_has_the_size_that_the_facts_give():
    counted = workload('count_over_time(m{code="500"}[10m])')
    (answer,) = measure(compile_plan(select_plan(counted)), Arrivals(counted), rounds=1).answers
    assert answer.result.values.tolist() == [[40]] * 10


def test_data_is_the_same_however_it_is_cut():
    data = Arrivals(workload("m"))
    whole = data.between(START, START + MINUTE)
    cut = Samples.join(
        [data.between(START, START + 20_001), data.between(START + 20_001, START + MINUTE)]
    )
    assert whole.labels == cut.labels
    assert (whole.times.tolist(), whole.values.tolist()) == (
        cut.times.tolist(),
        cut.values.tolist(),
    )


@pytest.mark.parametrize(
    "function",
    [
        "sum_over_time",
        "avg_over_time",
        "count_over_time",
        "max_over_time",
        "stddev_over_time",
        "last_over_time",
        "rate",
        "irate",
        "changes",
        "deriv",
    ],
)
def test_panes_take_within_twice_their_modelled_bytes(function):
    plan = select_plan(workload(f"{function}(m[1h])", series=100, raw_retained=False))
    measured = measure(compile_plan(plan), Arrivals(plan.workload), rounds=1)
    held = measured.kept_bytes + measured.label_bytes
    assert 0.5 <= held / sum(each.kept_bytes for each in node_costs(plan)) <= 2


def test_the_probes_use_every_unit_cost_but_that_of_tables():
    one_of_each = {(each.query, *each.rules): each for each in PROBES}.values()
    used = sum(amounts_of(each.compiled().plan).sum(axis=0) for each in one_of_each)
    assert [name for name, amount in zip(TIMED, used, strict=True) if not amount] == ["read_row"]


def test_a_timing_is_of_one_run_of_one_node(monkeypatch):
    # A coarse clock may see no time pass, and then a node has no timing.
    monkeypatch.setattr(steady, "thread_time", count().__next__)
    function, scan = time_probes([Probe("max_over_time(m[2m])", 200, "1s")])
    assert scan.amounts[TIMED.index("open_series")] == pytest.approx(200)
    assert function.amounts[TIMED.index("process_value")] == pytest.approx(200 * 120)


@pytest.mark.parametrize("name", ["costs.yaml", "costs.json"])
def test_the_file_sets_the_fitted_costs_and_no_others(tmp_path, name):
    costs = {"read_sample": 1e-5, "open_series": 0.0, "merge_item": 1.23456e-9}
    fitted = Fit(costs, costs, {"read_row": "unused"}, 0.1, np.array([0.4, 1, 1.5, 1]), 0.9)
    text = costs_file(fitted, as_json=name.endswith("json"))
    (tmp_path / name).write_text(text, encoding="utf-8")
    loaded = load_workload([ROOT / "planner/examples/p99.yaml", tmp_path / name], strict=True)
    assert loaded.deployment.unit_costs == UnitCosts(**costs | {"merge_item": 1.23e-9})
    assert name.endswith("json") or ("read_row (unused)" in text and "75%" in text)


def test_a_bad_out_is_refused(tmp_path):
    done = call("calibrate", "--out", tmp_path / "absent" / "costs.yaml")
    assert (done.returncode, "in a folder that exists" in done.stderr) == (2, True)
