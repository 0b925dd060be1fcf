"""Every feasible corpus plan, read back from JSON, passes the check on generated data."""

import pytest

from planner import load_workload, select_plan
from planner.checking.answers import check, spell_checks
from planner.checking.generated import default_period, generate
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from tests.building import case_name
from tests.runtime.running import RUNNABLE

FEASIBLE = [path for path in RUNNABLE if path.parent.name != "infeasible"]


@pytest.mark.parametrize("path", FEASIBLE, ids=case_name)
def test_plan_passes_the_check(path):
    workload = load_workload([path])
    text = dump_compiled(compile_plan(select_plan(workload)))
    start, end = default_period(workload)
    end = start + (end - start) * 6 // 10
    data = generate(workload, start, end, budget=60_000)

    checks = check(load_compiled(text.encode(), "plan.json"), data.samples, start, end, data.tables)

    assert [each.query for each in checks] == [query.id for query in workload.queries]
    for each in checks:
        assert not each.breached, spell_checks(checks)
        assert each.compared, spell_checks(checks)
        assert not each.undecided or each.metric == "frequency", spell_checks(checks)
        assert (each.failed, each.notes) == (0, ()), spell_checks(checks)
