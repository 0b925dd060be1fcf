"""The built wheel, installed outside the checkout, does what the README and the manual say."""

import re
import shlex
import subprocess
import sys
import time
import venv
import zipfile
from importlib.metadata import PathDistribution, distribution, distributions
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT
from tests.prometheus.server import serving
from tests.regression.github import PullRequest
from tests.regression.project import dashboard, monitoring, need, rules
from tests.runtime.running import samples_of


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def required(package, extras=("",)):
    """Every distribution that this one needs, as it is installed here."""
    for each in map(Requirement, package.requires or ()):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras):
            yield (found := distribution(each.name))
            yield from required(found, ("", *each.extras))


def install(wheel, folder):
    """A new environment with the wheel, and only the packages that the wheel's metadata asks for.

    Those are linked from this environment, since downloading them takes minutes. pip still checks
    that they satisfy the wheel. The checkout and the dev tools stay outside.
    """
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (info,) = (p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info"))
    for package in {each.name: each for each in required(PathDistribution(info))}.values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    python = folder / "bin/python"
    (folder / "bin/pytest").write_text(f'#!/bin/sh\nexec "{python}" -P -m pytest "$@"\n')
    (folder / "bin/pytest").chmod(0o755)
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    run(*pip, "check")
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def tools(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("laptop"))


def readme_commands():
    """Each line of the README's shell blocks that runs one of the wheel's two commands."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text("utf-8"), re.M | re.S)
    lines = (line.removeprefix("scripts/run ") for line in "".join(blocks).splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("planner")]


def test_the_wheel_runs_the_readmes_commands(tools, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    project = monitoring(tmp_path / "project")
    project.write(
        "reports.sql",
        """CREATE TABLE hits (ts DateTime, city String) ENGINE = MergeTree ORDER BY ts;
        SELECT city, count() FROM hits WHERE ts > now() - 300 GROUP BY city;""",
    )
    now = int(time.time())
    counter = {second: second - now + 10**6 for second in range(now - 8 * 3600, now, 15)}
    names = [
        f"{name} job=api instance={n}" for name in ("errors", "requests_total") for n in range(40)
    ]
    commands = readme_commands()
    assert {"plan", "init", "export", "run"} <= {command[1] for command in commands}
    with serving(samples_of(dict.fromkeys(names, counter)), tmp_path) as server:
        for program, *arguments in commands:
            arguments = [server.url if word == "URL" else word for word in arguments]
            if program == "planner-fuzz":
                arguments += ["--cases", "1", "--workers", "1"]
            result = project.run(tools / program, *arguments)
            assert result.returncode == 0, f"{program} {arguments}\n{result.stdout}"
            if "--out" in arguments:
                assert (project.root / arguments[arguments.index("--out") + 1]).exists()
            project.commit()


def test_from_the_wheel_to_a_table_in_a_pull_request(wheel, tools, tmp_path, monkeypatch):
    need("jq")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    project = monitoring(tmp_path / "project")
    where = project.run(
        tools / "python", "-c", "import planner; print(planner.__file__); import mypy"
    )
    assert Path(where.stdout.splitlines()[0]).is_relative_to(tools.parent)
    assert "No module named 'mypy'" in where.stdout

    result = project.run(tools / "planner", "init", "rules/", "dashboards/")
    assert result.returncode == 0, result.stdout
    project.commit()
    assert project.run(tools / "pytest").returncode == 0

    project.git("switch", "--quiet", "--create", "change")
    project.write("rules/api.yml", rules("6h"))
    project.write("dashboards/api.json", dashboard("24h"))
    result = project.run(tools / "pytest")
    assert result.returncode == 1
    assert "rules/api.yml#api/job:errors:sum" in result.stdout
    assert project.run(tools / "pytest", "--snapshot-update").returncode == 0
    project.commit()

    # The runner has only what the workflow installs.
    workflow = yaml.safe_load((project.root / ".github/workflows/query-cost.yml").read_text())
    pull_request = PullRequest(tmp_path, tmp_path / "runner/bin")
    checkout = pull_request.check_out(project, workflow, "change")
    packed = checkout.root / workflow["jobs"]["table"]["steps"][2]["env"]["PLANNER"]
    assert set(zipfile.ZipFile(packed).namelist()) == set(zipfile.ZipFile(wheel).namelist())
    steps = workflow["jobs"]["table"]["steps"]
    assert steps[1]["with"]["python-version"] == "{}.{}".format(*sys.version_info)
    install(packed, tmp_path / "runner")
    (site,) = tmp_path.glob("runner/lib/*/site-packages")
    present = {f"{canonicalize_name(d.name)}=={d.version}" for d in distributions(path=[str(site)])}
    pins = set(steps[2]["env"]["PINS"].split())
    assert [extra.partition("==")[0] for extra in present ^ pins] == ["workload-planner"]
    assert pull_request.run(workflow, checkout) == 1, pull_request.log

    table = pull_request.summary
    assert "| Snapshot | Baseline | Change | CPU | Memory | With recording rules |" in table
    assert re.search(r"\(saves [\d.]+%\) .* the baseline's cost rose by more than 5%", table)
    assert "| ↳ `rules/api.yml#api/job:errors:sum` |" in table
    assert "| ↳ `dashboards/api.json#api/2/A` |" in table
    assert "out of date" not in table
    (comment,) = pull_request.comments
    assert table in comment["body"]
