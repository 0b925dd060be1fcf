"""Driving `planner-fuzz` from outside, with faults planted in its checkers."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = (sys.executable, "-m", "fuzz")

_PLANTING = """
import sys

if "fuzz.campaign.checker" in sys.orig_argv:
    from tests.fuzz.planted import plant

    plant()
"""


@dataclass(frozen=True)
class Desk:
    """A folder to run campaigns in."""

    root: Path

    def environment(self, planted=None, **variables):
        """`planted` maps relations to the checks in `planted.py` that take their places."""
        if planted:
            site = self.root / "site"
            site.mkdir(exist_ok=True)
            (site / "sitecustomize.py").write_text(_PLANTING)
            path = os.pathsep.join([str(site), str(Path(__file__).parents[2])])
            variables |= {"PYTHONPATH": path, "PLANTED": json.dumps(planted)}
        return os.environ | variables

    def start(self, arguments, planted=None, **variables):
        only = ["--relations", ",".join(planted)] if planted and arguments.startswith("run") else []
        return subprocess.Popen(
            [*COMMAND, *arguments.split(), *only],
            cwd=self.root,
            env=self.environment(planted, **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
            preexec_fn=_heed_signals,
        )

    def run(self, arguments, status, planted=None, **variables):
        with self.start(arguments, planted, **variables) as process:
            return finish(process, status)

    def summary(self, folder):
        return json.loads((self.root / folder / "summary.json").read_text())

    def files(self, folder):
        top = self.root / folder
        return {str(p.relative_to(top)): p.read_text() for p in top.rglob("*") if p.is_file()}


def _heed_signals():
    """The tests may themselves run in the background, or under nohup."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def finish(process, status):
    try:
        output, _ = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, output
    return output
