"""`planner init`, in the repositories that people have."""

import json
import re
import shutil
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
import yaml

from planner.regression.folder import parse, read_folder
from planner.regression.scaffold.installation import git_requirement
from tests.regression.project import Project, case, monitoring, rules

CASE = "corpus/queries.yaml"
WORKFLOW = ".github/workflows/query-cost.yml"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    project = monitoring(tmp_path / "my repository")
    monkeypatch.chdir(project.root)
    return project


def init(*arguments):
    result = Project(Path.cwd()).call("init", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def tree(project):
    return {name: data for name, data in project.snapshots(".").items() if ".git/" not in name}


def stored(repository):
    return parse(read_folder(repository.root / "snapshots")["queries"], "queries").summary


def test_it_adds_to_a_python_project_and_changes_nothing_in_it(repository):
    repository.write("conftest.py", "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n")
    repository.write("pyproject.toml", '[tool.pytest.ini_options]\npython_files = "check_*.py"\n')
    repository.write("tests/check_ours.py", "def test_ours(two):\n    assert two == 2\n")
    repository.write("snapshots/button.json", "{}")
    before = tree(repository)
    assert "warning" not in init("rules", "dashboards")
    assert before.items() <= tree(repository).items()
    repository.commit()
    assert "2 passed" in repository.pytest().stdout
    assert repository.git("status", "--porcelain", "corpus", "snapshots") == ""

    repository.write("sitecustomize.py", "import sys\nsys.modules['planner'] = None\n")
    for folders in ([], ["corpus", "tests"]):
        without = repository.pytest(*folders, PYTHONPATH=str(repository.root))
        assert "1 passed, 1 skipped" in without.stdout


def test_a_second_run_keeps_every_file_and_names_what_the_case_lacks(repository):
    init("rules")
    repository.write(WORKFLOW, "# Edited.\n")
    repository.write("rules/api.yml", rules("1h"))
    before = tree(repository)
    assert "warning" not in init("rules/api.yml")
    output = init("rules", "dashboards")
    assert "Nothing was changed" in output
    assert "`include` should list ../dashboards" in output
    assert tree(repository) == before

    (repository.root / WORKFLOW).unlink()
    assert f"created  {WORKFLOW}" in init("rules")


def test_from_a_subfolder_with_awkward_names(repository, monkeypatch):
    name = "ops/it's [a] #1: *é.yml"
    repository.write(name, rules())
    monkeypatch.chdir(repository.root / "ops")
    assert "pytest ../corpus" in init(name.removeprefix("ops/"), str(repository.root / name))
    assert (repository.root / WORKFLOW).is_file()
    assert list(stored(repository)["files"].values()) == [name]
    assert "1 passed" in repository.pytest("../corpus", cwd="ops").stdout


def test_the_whole_repository_does_not_include_its_own_snapshots(repository):
    assert "warning" not in init(".")
    assert sorted(stored(repository)["files"].values()) == ["dashboards/api.json", "rules/api.yml"]
    assert "1 passed in" in repository.pytest().stdout


def test_two_folders_each_have_a_corpus(repository):
    init("rules", "--dir", "a")
    init("dashboards", "--dir", "b")
    repository.write("rules/api.yml", rules("1h"))
    output = repository.pytest().stdout
    assert "1 failed, 1 passed" in output
    assert "pytest a/corpus/queries.yaml --snapshot-update" in output
    assert len(list((repository.root / ".github/workflows").iterdir())) == 2


def test_it_works_before_git_init(repository):
    shutil.rmtree(repository.root / ".git")
    assert "Planned 2 queries." in init("rules", "dashboards")
    assert yaml.safe_load((repository.root / CASE).read_text())["include"] == [
        "../rules",
        "../dashboards",
    ]


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("a.yml", "groups: a: b", ["a.yml"], r"^a\.yml:1: not valid YAML"),
        ("a.yml", "", ["rules", "absent"], "^absent: "),
        ("../a.yml", rules(), ["../a.yml"], "outside the repository"),
        ("a.yml", "", ["rules", "--dir", ".."], "outside the repository"),
        ("corpus/seed.json", "[1]", ["rules"], r"^corpus/seed\.json: .* --dir"),
        ("corpus/conftest.py", "", ["rules"], r"^corpus/conftest\.py: .* --dir"),
        ("snapshots/a/summary.json", "{}", ["rules"], r"^snapshots/a/summary\.json: .* --dir"),
        (".github", "", ["rules"], r"^\.github: cannot create it"),
        ("a.yml", {"deployment": {"engine": "bundled"}}, ["rules", "a.yml"], "engine"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_nothing(
    repository, name, content, arguments, message
):
    repository.write(name, content)
    before = tree(repository)
    result = repository.call("init", *arguments)
    assert result.returncode == 2
    assert re.search(message, result.stderr.removeprefix("error: "))
    assert tree(repository) == before


def test_it_joins_a_corpus_that_is_already_wired(empty, monkeypatch):
    monkeypatch.chdir(empty.root)
    empty.write("corpus/a.yaml", case())
    empty.write("rules.yml", rules())
    init("rules.yml")
    output = empty.update()
    assert "2 passed" in output
    assert output.count("cost changes") == 1


def test_it_warns_of_what_a_pull_request_or_a_bare_pytest_would_miss(repository):
    repository.write(".gitignore", "*.whl\ngenerated/\n")
    repository.write("generated/a.yml", rules())
    repository.write("../outside.yml", rules())
    (repository.root / "rules/link.yml").symlink_to(repository.root.parent / "outside.yml")
    repository.write("setup.cfg", "[tool:pytest]\ntestpaths = tests\n")
    output = init("rules", "generated")
    assert "git ignores generated/a.yml, .github/planner/workload_planner-" in output
    assert "links lead out of the repository to ../outside.yml" in output
    assert "setup.cfg sets `testpaths`. Add corpus there" in output


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (
            "https://git.example/a/b.git",
            "workload-planner @ git+https://git.example/a/b.git@c0ffee",
        ),
        ("https://${TOKEN}@git.example/a/b.git", None),
        ("ssh://git@git.example/a/b.git", None),
        ("file:///home/a/b", None),
        (None, None),
    ],
)
def test_only_a_commit_that_a_runner_can_fetch_is_installed_from_its_url(tmp_path, url, expected):
    if url:
        source = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "c0ffee"}}
        (tmp_path / "direct_url.json").write_text(json.dumps(source))
    assert git_requirement(PathDistribution(tmp_path)) == expected


def test_files_with_nothing_to_plan_set_nothing_up(tmp_path):
    project = Project(tmp_path)
    project.write("r.yml", {"groups": [{"name": "g", "rules": [{"alert": "A", "expr": "x >"}]}]})
    result = project.call("init", "r.yml")
    assert (result.returncode, "nothing was planned" in result.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["r.yml"]
