"""`planner-fuzz compare`, in a clone of the source to which real changes are made."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.regression.project import PLAIN_GIT, Project

CASES = "--cases 12 --language promql --shrink-time 0"


class Clone(Project):
    def compare(self, arguments, status):
        command = [sys.executable, "-m", "fuzz", "compare", *arguments.split()]
        environment = os.environ | PLAIN_GIT
        done = subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def append(self, file, text):
        path = self.root / "planner" / file
        path.write_text(f"{path.read_text()}\n{text}\n")


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    clone = Clone(tmp_path_factory.mktemp("clone"))
    for package in ("planner", "fuzz"):
        shutil.copytree(ROOT / package, clone.root / package)
    clone.write(".gitignore", "__pycache__/\n.hypothesis/\n")
    clone.git("init", "--quiet", "--initial-branch=main")
    commit(clone)
    clone.git("tag", "start")
    return clone


@pytest.fixture
def clone(committed):
    yield committed
    committed.git("reset", "--quiet", "--hard", "start")


def commit(clone):
    clone.git("add", "--all")
    clone.git("-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "A change")


NO_PANES = 'object.__setattr__(TUMBLING_PANES, "offers", lambda memo: ())'


def test_a_rule_that_stops_firing_is_worse_and_mending_it_is_better(clone):
    clone.append("optimizer/rules/tumbling_panes.py", NO_PANES)
    worse = json.loads(clone.compare(f"main {CASES} --format json", 1))
    assert worse["counts"]["worse"] + worse["counts"]["lost"] > 0 == worse["counts"]["better"]
    assert worse["smallest"]["blame"]["verdict"] == "never_offered"
    assert worse["smallest"]["blame"]["rule"] == "tumbling_panes"
    sizes = [len(change["workload"]["queries"]) for change in worse["changes"]]
    assert len(worse["smallest"]["workload"]["queries"]) == min(sizes)

    commit(clone)
    clone.git("checkout", "start", "--", "planner")
    better = clone.compare(f"main {CASES} --format markdown", 0)
    assert f"{worse['counts']['worse']} better, 0 worse, 0 lost" in better


def test_a_rule_that_chance_seldom_needs_is_missed_too(clone):
    silenced = 'object.__setattr__(RATE_INCREASE, "offers", lambda memo: ())'
    clone.append("optimizer/rules/rate_increase.py", silenced)
    first = clone.compare(f"main {CASES}", 1).partition("\n")[0]
    assert "never_offered: the rule `rate_increase` did not offer" in first


def test_a_new_price_is_not_a_worse_plan(clone):
    file = clone.root / "planner/ir/deployment.py"
    file.write_text(re.sub(r"(read_sample: float = )", r"\g<1>3 * ", file.read_text()))
    table = clone.compare(f"main {CASES}", 0)
    assert "0 better, 0 worse, 0 lost" in table
    assert re.search(r"^repriced +\d+ +\+", table, re.MULTILINE)


def test_a_ref_that_cannot_be_compared_is_named(clone):
    assert "'nowhere' is no git ref here" in clone.compare("nowhere", 2)
    clone.append("__init__.py", "import a_library_that_went")
    commit(clone)
    clone.git("checkout", "start", "--", "planner")
    assert "No module named 'a_library_that_went'" in clone.compare("main", 2)
