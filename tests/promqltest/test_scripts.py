from collections import Counter
from math import gcd
from typing import NamedTuple

import pytest

from planner.optimizer.selection.infeasible import Obstacle, explain
from planner.runtime.values import Scalar, Vector
from tests.conftest import ROOT
from tests.promqltest.runner import Outcome, judge, read_cases
from tests.promqltest.script import read_script
from tests.runtime.running import over_panes, over_raw, repeating


class Scripts(NamedTuple):
    folder: str
    cases: int
    native_histograms: int
    no_plan_without_raw: dict

    @property
    def passed(self):
        return self.cases - self.native_histograms

    @property
    def passed_without_raw(self):
        return self.passed - sum(self.no_plan_without_raw.values())


_OBSTACLES = Obstacle.UNSETTLED_TIME, Obstacle.NO_MERGEABLE_STATE, Obstacle.EXACT_QUANTILE
SCRIPTS = [
    Scripts("promqltest", 1193, 310, Counter(dict(zip(_OBSTACLES, (79, 15, 5), strict=True)))),
    Scripts(
        "promqltest-more", 158, 1, Counter({Obstacle.UNSETTLED_TIME: 19, Obstacle.NO_PANE_WIDTH: 1})
    ),
]


@pytest.fixture(scope="module", params=SCRIPTS, ids=lambda scripts: scripts.folder)
def scripts(request):
    return request.param


@pytest.fixture(scope="module")
def cases(conformance_scripts, scripts):
    return read_cases(conformance_scripts / scripts.folder)


def amid_other_steps(query, samples, start, end, step):
    """An instant as the middle step of a range evaluation."""
    result = over_raw(query, samples, start, end, step)
    timeless = not any(name in query.lower() for name in ("start()", "end()", "step()", "range()"))
    ordered = any(name in query for name in ("sort", "topk", "bottomk"))
    if step or not timeless or ordered or not isinstance(result, Scalar | Vector):
        return result
    interval = gcd(start, 60_000)
    return over_raw(query, samples, start - interval, end + interval, interval).at(result.times)


def outcomes(cases, evaluate):
    verdicts = [(case, *judge(case, evaluate)) for case in cases]
    failures = [
        f"{case.place}: {case.query}: {detail}"
        for case, outcome, detail in verdicts
        if outcome in (Outcome.WRONG, Outcome.REFUSED)
    ]
    assert not failures, "\n".join(failures)
    return [outcome for _, outcome, _ in verdicts]


@pytest.mark.parametrize("evaluate", [over_raw, amid_other_steps])
def test_float_cases_pass_by_the_baseline(scripts, cases, evaluate):
    counts = Counter(outcomes(cases, evaluate))
    assert counts == {
        Outcome.PASSED: scripts.passed,
        Outcome.NATIVE_HISTOGRAMS: scripts.native_histograms,
    }


def test_float_cases_pass_by_their_plans_without_raw_data(scripts, cases):
    found = outcomes(cases, over_panes)
    stuck = [
        repeating(case.query, case.end, case.step, case.end - case.start)
        for case, outcome in zip(cases, found, strict=True)
        if outcome is Outcome.NO_PLAN
    ]
    obstacles = Counter(explain(each.queries[0], each).obstacle for each in stuck)
    assert obstacles == scripts.no_plan_without_raw
    assert found.count(Outcome.PASSED) == scripts.passed_without_raw


def test_the_manual_gives_the_counts():
    manual = (ROOT / "docs" / "promql.md").read_text("utf-8")
    cases, native, passed, passed_without_raw = (
        sum(getattr(scripts, name) for scripts in SCRIPTS)
        for name in ("cases", "native_histograms", "passed", "passed_without_raw")
    )
    no_plan = sum((scripts.no_plan_without_raw for scripts in SCRIPTS), Counter())
    for baseline, without_raw in [
        (cases, cases),
        (native, native),
        *((0, count) for count in no_plan.values()),
        (passed, passed_without_raw),
    ]:
        assert f"| {baseline:,} | {without_raw:,} |" in manual


LOAD = """
load 10s
  m{a="1"} 1+2x2 _x2 stale 9
  m{a="2"} 5x3
  h {{count:1}}x2
"""


def outcome_of(command, evaluate=over_raw):
    (case,) = read_script("test", LOAD + command)
    return judge(case, evaluate)[0]


def test_a_load_expands_its_runs():
    (case,) = read_script("test", LOAD + "eval instant at 0 m")
    samples = case.samples.without_markers()
    assert (samples.times // 1000).tolist() == [0, 10, 20, 60, 0, 10, 20, 30]
    assert samples.values.tolist() == [1, 3, 5, 9, 5, 5, 5, 5]
    assert case.samples.times[case.samples.stale].tolist() == [50_000]


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ('eval instant at 10s m\n m{a="2"} 5\n m{a="1"} 3', Outcome.PASSED),
        ('eval instant at 10s m\n m{a="2"} 5\n m{a="1"} 3.001', Outcome.WRONG),
        ('eval instant at 10s m\n m{a="2"} 5\n m{a="1"} NaN', Outcome.WRONG),
        ('eval instant at 10s m\n m{a="2"} 5', Outcome.WRONG),
        ('eval instant at 10s m\n {a="2"} 5\n {a="1"} 3', Outcome.WRONG),
        ('eval instant at 10s sort(m)\n expect ordered\n m{a="2"} 5\n m{a="1"} 3', Outcome.WRONG),
        ('eval range from 40s to 1m step 10s m{a="1"}\n m{a="1"} 5 _ 9', Outcome.PASSED),
        ('eval range from 40s to 1m step 10s m{a="1"}\n m{a="1"} 5 5 9', Outcome.WRONG),
        ("eval instant at 10s m\n expect fail", Outcome.WRONG),
        ("eval instant at 10s m + on() m", Outcome.WRONG),
        ("eval_fail instant at 10s m + on() m", Outcome.PASSED),
        ('eval instant at 0 "a"\n expect string "b"', Outcome.WRONG),
        ("eval instant at 10s m +", Outcome.REFUSED),
        ("eval instant at 10s count(h)\n {} 1", Outcome.NATIVE_HISTOGRAMS),
    ],
)
def test_the_runner_tells_right_from_wrong(command, outcome):
    assert outcome_of(command) is outcome
