"""Snapshots from the first release. `planner init` at commit 7705637 wrote the one used here."""

import shutil
from pathlib import Path

import pytest

from planner.regression.corpus import Corpus
from planner.regression.planned import plan_case
from planner.regression.snapshot import SUMMARY
from planner.regression.storing import files_for
from tests.regression.project import Project

STORED = Path(__file__).parent / "first_release"
CASE = {"why": "A test.", "include": ["../monitoring"], "deployment": {"engine": "prometheus"}}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(STORED / "monitoring", tmp_path / "monitoring")
    project.write("corpus/queries.yaml", CASE | {"snapshot": "summary"})
    project.write("snapshots/queries/summary.json", (STORED / "summary.json").read_text())
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    return project


def updated(project, metric, old="", new=""):
    """The diff's status and its one row, after an edit of the rules."""
    root = project.root
    project.write(
        "monitoring/rules.yml", (root / "monitoring/rules.yml").read_text().replace(old, new)
    )
    planned = plan_case(Corpus(root / "corpus", root / "snapshots"), root / "corpus/queries.yaml")
    summary = files_for(planned.snapshot, {})[SUMMARY]
    project.write("snapshots/queries/summary.json", summary.decode())
    status, table = project.diff("main", "--metric", metric)
    (row,) = table["changes"]
    return status, row


@pytest.mark.parametrize("metric", ["plan", "baseline"])
def test_an_upgrade_is_the_planners_doing_and_passes(project, metric):
    status, row = updated(project, metric)
    assert (status, row["cause"], row["problems"]) == (0, "planner", [])
    (rule,) = (query for query in row["queries"] if query["id"].endswith("pod:requests:rate5m"))
    assert rule["after"] - rule["before"] == pytest.approx(
        5000 * (4096 * 1.25e-7 + 80e-6 / 60), 1e-3
    )
    assert rule["after"] > 1.5 * rule["before"]


@pytest.mark.parametrize("metric", ["plan", "baseline"])
@pytest.mark.parametrize(
    ("old", "new", "failures", "problems"),
    [
        ("> 1", "> 2", [], []),
        ("5..", "50.", [], ["needs_measuring"]),
        ("requests_total[5m]", "requests_total[1d]", ["cost rose", "1 query rose"], []),
        ("by (job, code)", "by (job, code, pod)", ["2 queries rose"], []),
        ("record: job:errors", "record: job:faults", ["1 reader"], ["metric_not_written"]),
        ("by (job, code)", "by (job)", ["1 reader"], ["label_not_written"]),
        ("{team: api}", "{team: web}", ["1 reader"], ["series_not_written"]),
    ],
)
def test_an_edit_beside_the_upgrade_is_judged_alone(project, metric, old, new, failures, problems):
    status, row = updated(project, metric, old, new)
    assert (status, row["cause"]) == (int(bool(failures)), "queries")
    assert [problem["kind"] for problem in row["problems"]] == problems
    assert len(row["failures"]) == len(failures)
    assert all(part in failure for part, failure in zip(failures, row["failures"], strict=True))
