"""The workflow that `planner init` writes, and this repository's copy of it."""

import base64
import subprocess
from pathlib import PurePosixPath

import pytest
import yaml

from planner.errors import InputError
from planner.regression.scaffold.texts import workflow_text
from planner.regression.table import MAX_MARKDOWN
from tests.conftest import ROOT
from tests.regression.github import BOT, PullRequest, comment_by
from tests.regression.project import Project, monitoring, need, rules

AWKWARD = "team a/it's: #1 $(x) é"


def written(folder="."):
    return workflow_text(PurePosixPath(folder), "./planner.whl", ["a==1", "b==2"])


def test_the_workflows_pass_actionlint(tmp_path):
    need("actionlint")
    files = sorted((ROOT / ".github/workflows").iterdir())
    for number, folder in enumerate((".", AWKWARD, "1")):
        files.append(tmp_path / f"{number}.yml")
        files[-1].write_text(written(folder))
    result = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_this_repository_differs_only_in_how_it_installs_the_planner():
    ours = yaml.safe_load((ROOT / ".github/workflows/query-cost.yml").read_text())
    theirs = yaml.safe_load(written())
    for workflow in (ours, theirs):
        assert workflow["jobs"]["table"]["steps"].pop(2)["name"] == "Install the planner"
    assert ours == theirs


def test_nothing_reaches_a_shell_as_code_and_only_the_comment_may_write():
    workflow = yaml.safe_load(written(AWKWARD))
    table, comment = workflow["jobs"].values()
    scripts = "".join(step.get("run", "") for step in table["steps"] + comment["steps"])
    assert "${{" not in scripts
    assert "team a" not in scripts
    assert table["steps"][-1]["working-directory"] == AWKWARD
    assert table["permissions"] == {"contents": "read"}
    assert comment["permissions"] == {"pull-requests": "write"}
    assert not any("uses" in step for step in comment["steps"])
    with pytest.raises(InputError, match="cannot name this folder"):
        written("${{ github.token }}")


def test_pip_is_held_to_the_pins(tmp_path):
    step = yaml.safe_load(written())["jobs"]["table"]["steps"][2]
    script = f'python() {{ cat "${{@: -2:1}}"; echo "${{@: -3:1}}" "${{@: -1}}"; }}\n{step["run"]}'
    shown = Project(tmp_path).run("bash", "-ec", script, RUNNER_TEMP=str(tmp_path), **step["env"])
    assert shown.stdout == "a==1\nb==2\n--constraint ./planner.whl\n"


@pytest.fixture
def pull_request(tmp_path):
    need("jq")
    return PullRequest(tmp_path)


def post(pull_request, table, folder=".", quiet=""):
    outputs = {"table": base64.b64encode(table.encode()).decode(), "quiet": quiet}
    pull_request.comment(yaml.safe_load(written(folder)), Project(pull_request.folder), outputs)
    return [comment["body"] for comment in pull_request.comments]


def test_one_comment_is_updated_and_no_other_is_touched(pull_request):
    others = [comment_by(BOT, "Coverage: 90%", number) for number in range(40)]
    pull_request.comments = list(others)
    first = post(pull_request, "first")[-1]
    quoted = comment_by("reviewer", first, 0)
    pull_request.comments[0] = quoted
    post(pull_request, "another folder's", folder="team")

    text = "| `$(touch made)` `%s\\n` 'é' \"@x\" |"
    *_, ours, neighbour = post(pull_request, text)
    assert pull_request.comments[:-2] == [quoted, *others[1:]]
    assert f"\n\n{text}\n\nAs of c0ffee." in ours
    assert "first" not in ours
    assert "another folder's" in neighbour
    assert not (pull_request.folder / "made").exists()


def test_no_change_starts_no_comment_but_replaces_an_old_table(pull_request):
    assert post(pull_request, "No change", quiet="true") == []
    post(pull_request, "Costlier")
    (body,) = post(pull_request, "No change", quiet="true")
    assert "No change" in body


def test_the_longest_table_fits_in_the_comment(pull_request):
    (body,) = post(pull_request, "x" * (MAX_MARKDOWN + 2_000), folder="d" * 200)
    assert body.count("x" * 1_000) == 62


def test_a_fork_gets_no_comment(pull_request):
    pull_request.head_repository = "someone/monitoring"
    assert post(pull_request, "Costlier") == []


def test_stale_snapshots_and_broken_files_fail_and_say_so(pull_request, tmp_path):
    """In a folder of its own, in a project whose own pytest set-up cannot load on the runner."""
    project = monitoring(tmp_path / "project")
    project.write("conftest.py", "import a_package_that_the_runner_lacks\n")
    project.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--cov"\n')
    assert project.planner("init", "rules/api.yml", "--dir", "cost review").returncode == 0
    project.commit()
    file = project.root / ".github/workflows/query-cost-cost-review.yml"
    workflow = yaml.safe_load(file.read_text())
    project.git("switch", "--quiet", "--create", "change")

    def push(name, content):
        project.write(name, content)
        project.commit()
        return pull_request.run(workflow, pull_request.check_out(project, workflow, "change"))

    assert push("README.md", "Words.") == 0, pull_request.log
    assert pull_request.summary == "**No change in 1 snapshot.**\n"
    assert pull_request.comments == []

    assert push("rules/api.yml", rules("1m")) == 1
    assert "1 cheaper" in pull_request.summary
    assert "snapshots are out of date.** Run `pytest corpus --snap" in pull_request.summary

    assert push("rules/api.yml", "groups:\n- name: a: b\n") == 2
    assert "rules/api.yml:2: not valid YAML" in pull_request.log
    (comment,) = pull_request.comments
    assert "could not be compared" in comment["body"]
