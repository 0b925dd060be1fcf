"""`planner run` on queries aimed at dialect differences, against the rows that real engines
gave."""

import os
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REAL = Path(os.environ.get("PLANNER_REAL_FILES", ROOT.parent / "shared" / "real"))
ANSWERS = REAL.parent / "cases" / "sql" / "engine_answers.json"


@pytest.mark.skipif(not ANSWERS.is_file(), reason=f"{ANSWERS} is absent")
def test_none_is_wrong_or_fails_and_few_are_refused(monkeypatch, capsys):
    script = ROOT / "scripts" / "score_sql.py"
    monkeypatch.setattr(sys, "argv", [str(script), str(ANSWERS), "--mode", "plan"])
    status = runpy.run_path(str(script))["main"]()
    printed = capsys.readouterr().out
    assert status == 0, printed
    cases, right = (int(word.strip(",")) for word in printed.splitlines()[-1].split()[2:4])
    assert right >= 0.95 * cases, printed
