"""The faults must go on applying as the planner changes, and a trial must be of the copy."""

import ast
from collections import Counter

import pytest

from planner.importers.loader import load_document
from scripts.faults.copies import CHECKOUT, copy_of, python_in, require_own_planner
from scripts.faults.fault import Fault, Kind, TrialError, read_faults
from scripts.faults.results import CONTROL, append_result, read_results, tables
from scripts.faults.trials import Sighting

FAULTS = read_faults()
MARKED = Fault("marked", Kind.CRASH, "", "__init__.py", "_HOMES = {", "MARK = 7\n_HOMES = {", {})


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_applies_in_one_place_and_compiles(fault):
    edited = fault.edited(CHECKOUT)
    compile(edited, fault.file, "exec")
    sound = (CHECKOUT / "planner" / fault.file).read_text(encoding="utf-8")
    assert ast.dump(ast.parse(edited)) != ast.dump(ast.parse(sound))
    assert len(load_document(fault.example).queries) == len(fault.example["queries"])


def test_names_are_unique_and_every_kind_has_seven_or_more():
    names = [CONTROL, *Kind, *(fault.name for fault in FAULTS)]
    assert len(set(names)) == len(names)
    counts = Counter(fault.kind for fault in FAULTS)
    assert all(counts[kind] >= 7 for kind in Kind)


@pytest.mark.parametrize("text", ["", "_HOMES = {}\n_HOMES = {}"])
def test_a_lost_or_repeated_anchor_is_refused(tmp_path, text):
    (tmp_path / "planner").mkdir()
    (tmp_path / "planner" / "__init__.py").write_text(text)
    with pytest.raises(TrialError, match="times, not once"):
        MARKED.edited(tmp_path)


def test_a_process_imports_the_edited_copy():
    with copy_of(CHECKOUT, ("planner",), MARKED) as root:
        with python_in(root, "-P", "-c", "import planner; print(planner.MARK)") as process:
            assert process.communicate()[0] == "7\n"
        require_own_planner(root, "MARK")
        with pytest.raises(TrialError, match="no process of checker"):
            require_own_planner(root, "checker")


def test_a_process_that_imports_the_checkout_is_noticed():
    code = f"import sys; sys.path.insert(0, {str(CHECKOUT)!r}); import planner"
    with copy_of(CHECKOUT, ()) as root:
        with python_in(root, "-c", code) as process:
            process.communicate()
        with pytest.raises(TrialError, match="not the copy"):
            require_own_planner(root, "planner")


def test_rates_count_only_the_faults_that_were_tried(tmp_path):
    out = tmp_path / "results.jsonl"
    early, late, missed, untried = FAULTS[:4]
    append_result(out, "t", CONTROL, Sighting(None, 60.0, ""))
    append_result(out, "t", early.name, Sighting("a violated", 2.0, ""))
    append_result(out, "t", late.name, Sighting("b raised", 5.0, ""))
    append_result(out, "t", missed.name, Sighting(None, 60.0, ""))
    lines = list(tables(FAULTS[:4], ["t"], read_results(out)))
    assert f"| crash | {untried.name} | not run |" in lines
    assert lines[-2:] == ["| crash | 2 of 3, median 3.5 s |", "| all | 2 of 3, median 3.5 s |"]
