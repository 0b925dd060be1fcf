"""`planner run --check` passes right answers to MetricsQL, and catches wrong ones."""

import pytest

from planner.checking.answers import check, judge, spell_checks
from planner.checking.generated import default_period, generate
from planner.runtime.engine import compile_baseline, run_baseline
from tests.building import workload
from tests.runtime.running import compiled

RATES = "sum by (vmrange) (rate(x_bucket[1m]))"


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("distinct_over_time(x[2m])", "distinct_over_time(x[1m])"),
        ("lag(x[2m])", "lag(x[2m]) + 0.001"),
        ("median_over_time(x[2m])", "avg_over_time(x[2m])"),
        ('sum(x{a="1" or b="2"})', 'sum(x{a="1"})'),
        (f"histogram_share(0.5, {RATES})", f"histogram_share(0.501, {RATES})"),
        (f"histogram_quantile(0.5, {RATES})", f"histogram_quantile(0.501, {RATES})"),
    ],
)
def test_the_check_tells_right_from_wrong(text, wrong):
    loaded = workload({"metricsql": text})
    start, end = default_period(loaded)
    data = (generate(loaded, start, end, budget=20_000).samples, start, end)

    (right,) = check(compiled(loaded), *data)
    assert right.compared
    assert not right.breached, spell_checks([right])
    assert not right.undecided

    answers = run_baseline(workload({"metricsql": wrong}), *data)
    assert judge(compile_baseline(loaded).plan, answers, *data)[0].breached
