import pytest

from planner.workload import load_workload
from tests.building import summary


@pytest.mark.parametrize("folder", ["rules", "dashboards"])
def test_real_files_plan_to_a_proven_optimum(real_files, folder):
    found = summary(load_workload([real_files / folder]), time_limit=3600)
    statuses = [query["status"] for query in found["queries"]]
    assert found["status"] == "optimal"
    assert statuses.count("planned") >= 0.97 * len(statuses) > 600
    assert found["cost_per_second"] < found["baseline_cost_per_second"]
