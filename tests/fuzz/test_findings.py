import json
import shutil

import pytest
import yaml

from fuzz.campaign.drawing import draw
from fuzz.case import Case
from fuzz.findings.evidence import crash, violation
from fuzz.findings.finding import Conditions, Finding
from fuzz.findings.folder import read_finding, write_finding
from fuzz.relations import Trial
from fuzz.strategies import cases
from planner.compile.stored import load_compiled
from planner.errors import InputError
from planner.importers import parse_duration
from planner.optimizer.cost.plan_cost import plan_cost
from tests.fuzz.campaigns import Desk
from tests.fuzz.planted import demand_half_the_cost
from tests.regression.project import Project, priced


def test_a_disabled_rule_is_found_shrunk_and_replayed(tmp_path):
    desk = Desk(tmp_path)
    arguments = "--disable-rule tumbling_panes --relations longer-window"
    desk.run(f"run --seed 1 --cases 10 --workers 1 {arguments} --shrink-time 1m --out out", 1)
    (listed,) = desk.summary("out")["findings"]
    folder = shutil.move(tmp_path / "out" / listed["path"], tmp_path / "alone")
    shutil.rmtree(tmp_path / "out")

    assert len(yaml.safe_load((folder / "workload-selected.yaml").read_text())["queries"]) <= 2
    costs = json.loads((folder / "finding.json").read_text())["failure"]["costs"]
    assert costs["witness"] < costs["selected"]
    for name in ("selected", "witness"):
        stored = load_compiled((folder / f"plan-{name}.json").read_bytes(), name)
        assert plan_cost(stored.plan) == pytest.approx(costs[name])
    # The corpus has every rule on, so the fault is mended there already.
    assert list(yaml.safe_load((folder / "corpus-case.yaml").read_text())["expect"]) == [
        "cost_at_most"
    ]

    assert "Reproduced: longer-window violated" in desk.run("replay alone", 1)
    assert "Clean" in desk.run("replay alone --enable-rule tumbling_panes", 0)


def test_one_exception_is_one_finding_with_the_smallest_case_that_raises_it(tmp_path):
    desk = Desk(tmp_path)
    planted = dict.fromkeys(("added-query", "no-raw-data"), "raise_on_two_queries")
    desk.run("run --seed 3 --cases 6 --workers 1 --shrink-time 1m --out out", 1, planted)
    (listed,) = desk.summary("out")["findings"]
    finding = read_finding(tmp_path / "out" / listed["path"])
    assert finding.case != draw(cases(), 3, listed["first_case"]).to_json()
    assert len(finding.case["workload"]["queries"]) == 2


def test_a_crash_is_named_by_its_type_and_the_innermost_function_of_the_project():
    with pytest.raises(InputError) as raised:
        parse_duration("soon")
    reason = crash("r", raised.value).reason
    assert reason == "InputError in planner/importers/durations.py:parse_duration"


@pytest.fixture
def missed(tmp_path):
    """A finding whose plan costs 1 a second, as its baseline does, and whose witness costs 0.5."""
    trial = Trial(Case({key: value for key, value in priced(0.001).items() if key != "why"}))
    finding = Finding(
        seed=1,
        case_number=1,
        conditions=Conditions(disabled_rules=(), tolerance=trial.tolerance, timeout=60),
        failure=violation("planted", demand_half_the_cost(trial), trial),
        case=trial.case.to_json(),
    )
    write_finding(finding, tmp_path / "finding")
    assert read_finding(tmp_path / "finding") == finding
    return tmp_path / "finding"


def test_a_missed_reuse_is_a_corpus_case_that_is_expected_to_fail(missed, tmp_path):
    text = (missed / "corpus-case.yaml").read_text()
    assert yaml.safe_load(text)["expect"]["cost_at_most"] == 0.5005
    project = Project(tmp_path / "project").start()
    project.write("corpus/found.yaml", text)
    assert "1 xfailed" in project.update()


def test_a_report_has_both_costs_and_keeps_text_as_text(missed):
    report = (missed / "report.md").read_text()
    assert "\nplanted: `` selected <b>|` ``. " in report
    assert "````text\n```\n<img src=x> \\x1b[2J\n````\n" in report
    assert "| `selected` | 1 |\n| `witness` | 0.5 |" in report
