import sys
from contextlib import closing
from itertools import count
from types import ModuleType

import pytest
from hypothesis import strategies as st

from fuzz.campaign import dispatch
from fuzz.campaign.checks import Checker, Request
from fuzz.campaign.dispatch import Dispatcher
from fuzz.campaign.drawing import draw
from fuzz.campaign.messages import Result
from fuzz.case import Case
from fuzz.cli import main
from fuzz.findings.finding import Conditions, Failure, Finding, Kind


def found(number, kind=Kind.VIOLATED):
    finding = Finding(
        seed=1,
        case_number=number,
        conditions=Conditions(disabled_rules=(), tolerance=0, timeout=1),
        failure=Failure(relation="r", kind=kind, reason="why", detail=""),
        case={},
    )
    return Result(findings=(finding,))


def test_a_signature_is_shrunk_once_from_its_first_case_whichever_ends_first():
    jobs = Dispatcher(iter([1, 2, 3]), None, 10)
    assert [jobs.assign(worker).case_number for worker in "abc"] == [1, 2, 3]
    jobs.finish("b", found(2))
    assert jobs.assign("b") is None
    jobs.finish("a", found(1))
    assert jobs.assign("a").finding.case_number == 1
    jobs.finish("c", found(3))
    assert jobs.assign("c") is None
    assert list(jobs.tally.sightings.values()) == [3]


def test_a_hang_is_not_shrunk():
    jobs = Dispatcher(iter([1]), None, 10)
    jobs.assign("a")
    jobs.finish("a", found(1, Kind.HUNG))
    assert jobs.assign("a") is None


def test_a_time_budget_ends_the_cases_but_not_the_shrinking(monkeypatch):
    jobs = Dispatcher(count(1), 60, 10, started=0)
    monkeypatch.setattr(dispatch, "monotonic", lambda: 59)
    assert jobs.assign("a").seconds == 1
    monkeypatch.setattr(dispatch, "monotonic", lambda: 60)
    assert jobs.assign("b") is None
    assert jobs.out_of_time
    jobs.finish("a", found(1))
    assert jobs.assign("a").finding


def test_the_first_case_runs_however_long_the_workers_took_to_start(monkeypatch):
    jobs = Dispatcher(count(1), 12, 10, started=0)
    monkeypatch.setattr(dispatch, "monotonic", lambda: 30)
    assert jobs.assign("a").seconds > 0
    assert jobs.assign("b") is None


def test_a_finding_counts_before_its_case_ends_and_is_shrunk_only_after():
    jobs = Dispatcher(iter([1]), None, 10)
    jobs.assign("a")
    jobs.finish("a", found(1).model_copy(update={"interim": True}))
    assert (len(jobs.tally.findings), jobs.tally.cases, jobs.assign("b")) == (1, 0, None)
    jobs.finish("a", found(1))
    assert jobs.assign("b").finding


def test_a_case_starts_no_check_once_its_time_is_up():
    request = Request(
        case=Case({"queries": [{"id": "q", "promql": "x", "every": "1m"}]}).to_json(),
        relations=("objective-is-plan-cost",),
        conditions=Conditions(disabled_rules=(), tolerance=1e-3, timeout=60),
    )
    with closing(Checker()) as checker:
        assert checker.checks(request.model_copy(update={"seconds": 0}))[0].status is None
        assert checker.checks(request)[0].status is not None


def test_the_literals_of_loaded_modules_do_not_move_a_draw(tmp_path, monkeypatch):
    numbers = st.lists(st.integers(), min_size=200, max_size=200)
    before = draw(numbers, 1, 1)
    module = ModuleType("literals")
    module.__file__ = str(tmp_path / "literals.py")
    (tmp_path / "literals.py").write_text(f"NUMBERS = {list(range(7_000_000, 7_000_500))}")
    monkeypatch.setitem(sys.modules, "literals", module)
    assert draw(numbers, 1, 1) == before
    assert draw(numbers, 1, 2) != before != draw(numbers, 2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --relations added-querry", "Did you mean added-query?"),
        ("run --disable-rule tumbling_pane", "Did you mean tumbling_panes?"),
        ("run --focus tumbling_pane", "Did you mean tumbling_panes?"),
        ("run --focus planner/optimiser", "Did you mean planner/optimizer?"),
        ("run --focus planner/errors.py:9999", "has no line '9999'"),
        ("run --focus irate --language sql", "no case has irate"),
        ("run --corpus old/summary.json --out new", "--corpus must be a folder"),
        ("mutate --patch absent.patch", "cannot read it"),
        ("mutate --patch old/summary.json", "it does not apply"),
        ("mutate --corpus absent", "there is no such folder"),
        ("run --shard 0/2", "Four shards are 1/4"),
        ("run --shard 3/2", "Four shards are 1/4"),
        ("run --tolerance 0.1", "Write it as 0.1%"),
        ("run --time-budget soon", "--time-budget: 'soon' is not a duration"),
        ("run --case-timeout 0", "above zero"),
        ("run --workers 0", "needs at least one"),
        ("run --seed-workload absent.yaml", "absent.yaml"),
        ("run --out old", "already holds a campaign"),
        ("run --out old/summary.json", "cannot write there"),
        ("merge old --out new", "its format is 'planner-fuzz-campaign/v9'"),
        ("merge absent --out new", "it has no summary.json"),
        ("replay old", "its format is 'planner-fuzz-finding/v9'"),
        ("replay absent", "it has no finding.json"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    arguments, message, tmp_path, monkeypatch, capsys
):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/summary.json").write_text('{"format": "planner-fuzz-campaign/v9"}')
    (tmp_path / "old/finding.json").write_text('{"format": "planner-fuzz-finding/v9"}')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["planner-fuzz", *arguments.split()])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.rglob("*"))) == 3
