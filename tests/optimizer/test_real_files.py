from collections import Counter

import pytest

from planner.importers import load_workload
from tests.building import summary


@pytest.mark.parametrize("folder", ["rules", "dashboards"])
def test_real_files_plan_to_a_proven_optimum(real_files, folder):
    found = summary(load_workload([real_files / folder]), time_limit=3600)
    statuses = [query["status"] for query in found["queries"]]
    assert found["status"] == "optimal"
    assert statuses.count("planned") >= 0.975 * len(statuses) > 600
    assert found["cost_per_second"] < found["baseline_cost_per_second"]


def test_only_implicit_rollups_and_ranges_on_non_selectors_are_skipped(real_files):
    """Sloth divides each of its 2 objectives' 7 windows by `vector(1)[w]`, and one of
    vmanomaly's alerts sums a range."""
    loaded = load_workload([real_files / "rules"])
    skipped = loaded.provenance.skipped
    assert Counter((each.reason_code, each.reason.split(" are not ")[0]) for each in skipped) == {
        ("unsupported", "MetricsQL's ranges on non-selectors"): 2 * 7,
        ("unsupported", "MetricsQL's implicit rollups"): 1,
    }
    assert len(loaded.queries) == 716 - 15
