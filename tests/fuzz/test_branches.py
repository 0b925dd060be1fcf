import subprocess
import sys
from collections import Counter
from pathlib import Path

import coverage
import pytest

from fuzz.branches import source_files, source_root
from fuzz.branches.probes import PROBE, probed

SAMPLE = b"""\
def f(items, kind):
    "The docstring stays one."
    for item in items:
        if item < 0:
            break
        elif item == 0:
            continue
    else:
        return "ran out"
    match kind:
        case "a":
            return "a"
        case str() if kind.isupper():
            return "upper"
    while True:
        try:
            return int(kind)
        except ValueError:
            return TABLE["else"]()
TABLE = {"else": lambda: "else"}
"""


@pytest.mark.parametrize(
    ("arguments", "result", "reached"),
    [
        (([], ""), "ran out", "3 3-"),
        (([0, 1], ""), "ran out", "3 3+ 3- 4- 6+ 6-"),
        (([-1], "a"), "a", "3 3+ 4+ 10 11+"),
        (([-1], "B"), "upper", "3 3+ 4+ 10 11- 13+"),
        (([-1], "7"), 7, "3 3+ 4+ 10 11- 13- 15"),
        (([-1], "b"), "else", "3 3+ 4+ 10 11- 13- 15 19 20f"),
    ],
)
def test_probes_name_the_way_taken_and_change_no_result(arguments, result, reached):
    module, seen = probed("m.py", SAMPLE), set()
    names = {PROBE: seen.add}
    exec(compile(module.tree, "m.py", "exec"), names)
    assert names["f"](*arguments) == result
    assert names["f"].__doc__ == "The docstring stays one."
    assert seen == {f"m.py:{probe}" for probe in reached.split()}
    assert len(module.branches) == 10
    assert [module.by_line[line] for line in (5, 9, 17)] == ["m.py:4+", "m.py:3-", "m.py:15"]


def test_the_branches_of_a_file_are_those_of_coverage_py():
    tracer = coverage.Coverage(data_file=None, branch=True, config_file=False)
    tracer.get_data().add_arcs({"nothing.py": []})
    for path in source_files()[::10]:
        file = source_root() / path
        branches = probed(path, file.read_bytes()).branches
        ours = Counter(int(branch.rpartition(":")[2][:-1]) for branch in branches)
        assert ours == {line: ways for line, (ways, _) in tracer.branch_stats(str(file)).items()}


def test_coverage_py_confirms_a_campaign_line_by_line():
    script = Path(__file__).parents[2] / "scripts/confirm_coverage.py"
    arguments = ["--cases", "1", "--workers", "1", "--relations", "same-answers"]
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)
    assert "Every line agrees" in done.stdout, done.stdout + done.stderr
    assert "coverage.py: 0 of" not in done.stdout
