import ast
import json
import subprocess
from itertools import islice
from threading import Event

import pytest

from fuzz.branches import source_digest, source_root
from fuzz.mutation import hunting, mutants
from fuzz.mutation.copies import Snapshots, copy_source, planted
from fuzz.mutation.faults import FaultKind, faults_in
from fuzz.mutation.mutants import Edit, Mutant, changed_lines, drawn_mutants, patched_mutant
from fuzz.mutation.scores import Method
from planner.errors import InputError
from tests.fuzz.campaigns import Desk

MODULE = "def f(a, b):\n    if a < b:\n        return a - b\n    return 7\n"
COST = "planner/optimizer/cost/plan_cost.py"


def planted_in(source):
    source = source.encode()
    return [fault.planted(source).decode() for fault in faults_in(ast.parse(source))]


def git(root, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root)


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    (root / "planner/cli").mkdir(parents=True)
    for path in ("planner/m.py", "planner/cli/c.py"):
        (root / path).write_text(MODULE)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    for module in ("fuzz.branches", "fuzz.mutation.mutants"):
        monkeypatch.setattr(f"{module}.source_root", lambda: root)
    return root


def test_a_fault_keeps_the_meaning_of_all_around_it():
    assert planted_in("'é'; x = a - b - c") == ["'é'; x = c - (a - b)", "'é'; x = b - a - c"]
    assert planted_in("x = [i for i in y if i]") == ["x = [i for i in y if True]"]
    assert planted_in("x = a ** -b * c") == ["x = (-b) ** a * c"]


def test_what_cannot_change_an_answer_or_only_crashes_is_not_mutated():
    source = (
        "@cache(8)\ndef f(a: T[1]) -> T[2]:\n    assert a > 0\n    raise E(a - 1)\nb = a is None"
    )
    assert planted_in(source) == []


def test_a_seed_decides_the_mutants_and_the_kinds_take_turns(project):
    first = list(drawn_mutants(1, None))
    assert [mutant.kind for mutant in first[:4]] == list(FaultKind)
    assert len(set(first)) == 7  # Two flips, a guard, two swaps, and 7 either way.
    assert {mutant.edits[0].path for mutant in first} == {"planner/m.py"}
    assert list(islice(drawn_mutants(1, None), 3)) == first[:3]
    assert len({tuple(drawn_mutants(seed, None)) for seed in range(8)}) > 1


def test_a_diff_limits_the_mutants_to_changed_lines_and_new_files(project):
    assert not list(drawn_mutants(1, changed_lines("HEAD")))
    (project / "planner/m.py").write_text(MODULE.replace("7", "0"))
    (project / "planner/new.py").write_text("LIMIT = 0\n")
    after = {mutant.edits[0].after.decode() for mutant in drawn_mutants(1, changed_lines("HEAD"))}
    assert after == {MODULE.replace("7", "1"), "LIMIT = 1\n"}
    with pytest.raises(InputError, match="no-such-ref"):
        changed_lines("no-such-ref")


@pytest.mark.parametrize(
    "saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()]
)
def test_a_mutants_diff_is_a_patch_that_gives_it_back(project, tmp_path, saved):
    mutant = next(drawn_mutants(1, None))
    (patch := tmp_path / "fault.patch").write_bytes(saved(mutant.diff()).encode())
    assert patched_mutant(patch).edits == mutant.edits
    assert not git(project, "status", "--porcelain")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Edit("planner/m.py", b"other\n", b"text\n"), "does not apply"),
        (Edit("fuzz/m.py", b"a\n", b"b\n"), "not under planner/"),
        (Edit("planner/../m.py", b"a\n", b"b\n"), "not under planner/|does not apply"),
        (Edit("planner/m.py", MODULE.encode(), b"def (\n"), "syntax error"),
    ],
)
def test_a_bad_patch_is_refused_by_its_cause(project, tmp_path, edit, message):
    (patch := tmp_path / "fault.patch").write_text(edit.diff())
    with pytest.raises(InputError, match=message):
        mutants.patched_mutant(patch)


def test_snapshots_catch_a_mutant_only_by_a_test_that_passed_without_it(project):
    (project / "corpus").mkdir()
    (project / "planner/__init__.py").touch()
    tests = "from planner.m import f\ndef test_broken(): 1 / 0\ndef test_f(): assert f(2, 1) == 7\n"
    (project / "corpus/test_it.py").write_text(tests)
    snapshots = Snapshots.of(project)
    mutant = Mutant("", (Edit("planner/m.py", MODULE.encode(), MODULE.replace("7", "8").encode()),))
    with planted(mutant, project):
        assert snapshots.failure(project, Event()) == "corpus/test_it.py::test_f"
    assert snapshots.failure(project, Event()) is None


def in_plan_cost(statement):
    """An edit that puts a statement first in `plan_cost`."""
    before = (source_root() / COST).read_bytes()
    function = next(n for n in ast.parse(before).body if getattr(n, "name", "") == "plan_cost")
    lines = before.splitlines(keepends=True)
    lines.insert(function.body[-1].lineno - 1, f"    {statement}\n".encode())
    return Edit(COST, before, b"".join(lines))


def test_a_failure_that_the_unmutated_source_has_too_is_not_a_catch(tmp_path):
    root, mutant = copy_source(source_root(), tmp_path / "c"), Mutant("", (in_plan_cost("1 / 0"),))
    method = Method(
        seed=1,
        time_budget=600,
        cases=1,
        relations=("objective-is-plan-cost",),
        aimed=False,
        corpus=False,
        snapshots=False,
        source="",
    )
    with planted(mutant, root):
        hunt = hunting.Hunter(method, unmutated=root, entries={}).hunt(mutant, root)
    assert hunt.finding is None
    assert hunt.ignored > 0


def test_patches_are_scored_in_a_copy_and_a_second_run_goes_on_from_the_first(tmp_path):
    desk, digest = Desk(tmp_path), source_digest()
    (tmp_path / "free.patch").write_text(in_plan_cost("return 1e-9").diff())
    (tmp_path / "harmless.patch").write_text(in_plan_cost("pass").diff())
    (scratch := tmp_path / "scratch").mkdir()
    command = (
        "mutate --relations objective-is-plan-cost --cases 1 --time-budget 10m --no-snapshots "
        "--workers 1 --out out --patch free.patch"
    )
    assert "caught 1 of 1 mutant" in desk.run(command, 0, TMPDIR=str(scratch))
    output = desk.run(f"{command} harmless.patch", 0, TMPDIR=str(scratch))
    assert "out already has 1 mutant of 2" in output
    assert "mutant 1 of 2" not in output
    assert "+    pass" in output
    saved = json.loads((tmp_path / "out/mutants.json").read_text())
    assert [(score["kind"], score["caught"]) for score in saved["mutants"]] == [
        ("free.patch", True),
        ("harmless.patch", False),
    ]
    assert saved["mutants"][1]["campaign"]["reach"] == "reached"
    assert "another `seed`" in desk.run(f"{command} --seed 2", 2)
    assert source_digest() == digest
    assert not list(scratch.iterdir())
