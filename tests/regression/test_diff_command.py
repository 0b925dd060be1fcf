"""`planner diff`, from outside."""

import json
import shutil
import sys

import pytest
import yaml

from planner.ir.options import Stage
from tests.conftest import ROOT
from tests.regression.project import Project, priced


def rows(table):
    return [(row["snapshot"], row["kind"]) for row in table["changes"]]


def reprice(project, cost):
    """Set what the case `a`, which costs 1, is stored as costing."""
    path = project.root / "snapshots/a/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"cost_per_second": cost}))


def test_refs_are_read_from_a_subfolder_without_touching_the_work_tree(project):
    project.git("branch", "corpus")
    reprice(project, 1.04)
    before = project.snapshots(".")
    status, table = project.diff("main", cwd="corpus/slo")
    assert (status, rows(table), table["unchanged"]) == (0, [("a", "changed")], 2)
    _, table = project.diff("HEAD~1", "corpus")
    assert sorted(rows(table)) == [(name, "added") for name in ("a", "a/nested", "slo/burn-rate")]
    assert project.snapshots(".") == before


def test_a_folder_that_git_dropped_is_all_removed(project):
    shutil.rmtree(project.root / "snapshots")
    status, table = project.diff("HEAD")
    assert (status, {kind for _, kind in rows(table)}) == (0, {"removed"})


def test_flags_set_the_exit_status(project):
    shutil.copytree(project.root / "snapshots", project.root / "old")
    reprice(project, 1.2)
    assert project.diff("old", "--fail-above", "20%")[0] == 0
    assert project.diff("old", "snapshots", "--metric", "baseline")[0] == 0
    result = project.planner("diff", "old", "--fail-above", "19.5%", "--out", "table.txt")
    assert result.returncode == 1
    assert "rose by more than 19.5%" in (project.root / "table.txt").read_text()


def test_a_document_compares_with_another_and_with_its_case(project, document_of):
    project.write("a.json", json.dumps(document_of(priced(0.001))))
    project.write("bare.json", json.dumps(document_of(priced(0.001), memo=False)))
    project.write("dear.json", json.dumps(document_of(priced(0.002))["summary"]))
    for sides in (["a.json"], ["snapshots/a/summary.json", "bare.json"]):
        status, table = project.diff(*sides)
        assert (status, table["changes"], table["unchanged"]) == (0, [], 1)
    status, table = project.diff("bare.json", "dear.json")
    assert (status, rows(table)) == (1, [("dear", "changed")])
    assert table["changes"][0]["change_percent"] == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "'nowhere' is not a folder, a file or a git ref"),
        (["--", "--all"], "'--all' is not a folder, a file or a git ref"),
        (["corpus/slo"], "corpus/slo: there are no snapshots here"),
        (["HEAD", "--fail-above", "0.5"], "Write it as 5%"),
        (["later"], "later/a/summary.json: its format is 'planner-snapshot/v9'"),
        (["v1.json", "v1.json"], "v1.json: its format is 'asap-stage-pipeline/v1'"),
        (["HEAD", "one.json"], "this is one snapshot, and the other side has 3"),
    ],
)
def test_bad_input_is_named(project, arguments, message):
    project.write("later/a/summary.json", '{"format": "planner-snapshot/v9"}')
    project.write("v1.json", '{"format": "asap-stage-pipeline/v1"}')
    shutil.copy(project.root / "snapshots/a/summary.json", project.root / "one.json")
    result = project.call("diff", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_workflow_writes_the_summary_even_when_the_check_fails(project, tmp_path):
    """Its own line, run as GitHub runs it: on a merge commit, in a clone two commits deep."""
    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())
    checkout, *_, step = workflow["jobs"]["cost"]["steps"]
    assert workflow["defaults"]["run"]["shell"] == "bash"
    project.git("switch", "--quiet", "--create", "change")
    reprice(project, 2.0)
    project.write("scripts/run", f'#!/bin/sh\nexec "{sys.executable}" -m "$@"\n')
    (project.root / "scripts/run").chmod(0o755)
    project.commit()
    project.commit()
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-ff", "--no-edit", "change")
    depth = f"--depth={checkout['with']['fetch-depth']}"
    project.git("clone", "--quiet", depth, project.root.as_uri(), tmp_path / "clone")

    summary = tmp_path / "summary.md"
    result = Project(tmp_path / "clone").run(
        "bash", "-eo", "pipefail", "-c", step["run"], GITHUB_STEP_SUMMARY=str(summary)
    )
    assert result.returncode == 1
    assert "| `a` | 1 → 2 | +100% |" in summary.read_text()


def test_a_file_that_an_edit_broke_is_not_a_saving(empty):
    for name in "ab":
        rule = {"record": f"{name}:sum", "expr": f"sum({name})"}
        empty.write(f"rules/{name}.yml", {"groups": [{"name": "g", "rules": [rule]}]})
    empty.write("rules/kustomization.yaml", {"resources": ["a.yml"]})
    empty.write("corpus/ours.yaml", {"why": "Our rules.", "include": ["../rules"]})
    empty.update()
    empty.commit()

    def outcome():
        empty.update()
        status, table = empty.diff("main")
        return status, [(query["id"], query["kind"]) for query in table["changes"][0]["queries"]]

    empty.write("rules/b.yml", "groups: [")
    assert outcome() == (1, [("../rules/b.yml#g/b:sum", "skipped")])
    (empty.root / "rules/b.yml").unlink()
    assert outcome() == (0, [("../rules/b.yml#g/b:sum", "removed")])


def test_a_side_without_a_cost_is_not_at_the_same_cost(empty, document_of):
    empty.write("early.json", json.dumps(document_of(priced(0.001), run_until=Stage.STAGE0)))
    other = priced(0.001, promql="sum_over_time(x[1h])")
    empty.write("whole.json", json.dumps(document_of(other)))
    _, table = empty.diff("early.json", "whole.json")
    assert table["verdict"] == "1 of 1 snapshot changed: 1 with no cost to compare."


def test_the_table_never_replaces_a_snapshot(project):
    before = project.snapshots(".")
    result = project.planner("diff", "main", "--out", "snapshots/a/summary.json")
    assert (result.returncode, project.snapshots(".")) == (2, before)
