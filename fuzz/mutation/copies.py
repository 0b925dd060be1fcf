"""Copies of the source to plant mutants in, and the snapshot tests of a copy."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Event
from time import monotonic

from fuzz.campaign.checks import CancelledError
from fuzz.mutation.mutants import Mutant
from planner.cli.running import tell
from planner.errors import InputError
from planner.report.plain import counted, one_line

_PARTS = ("planner", "fuzz", "corpus", "snapshots", "conftest.py", "pyproject.toml")
_FAILED = re.compile(r"^(?:FAILED|ERROR) (corpus/.*?)(?: - .*)?$", re.MULTILINE)


def copy_source(source: Path, target: Path) -> Path:
    """Links are followed, so that no write to the copy can reach the source."""
    target.mkdir()
    for part in _PARTS:
        if (source / part).exists():
            (shutil.copytree if (source / part).is_dir() else shutil.copy)(
                source / part, target / part
            )
    return target


@contextmanager
def planted(mutant: Mutant, root: Path) -> Iterator[None]:
    for edit in mutant.edits:
        _replace(root / edit.path, edit.after)
    try:
        yield
    finally:
        for edit in mutant.edits:
            _replace(root / edit.path, edit.before)


def _replace(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_bytes(content)
    # Python trusts bytecode while a file's size and second are the same.
    for bytecode in file.parent.glob(f"__pycache__/{file.stem}.*"):
        bytecode.unlink()


@dataclass(frozen=True, slots=True)
class Snapshots:
    """`pytest corpus`, less the tests that fail with no mutant."""

    failing: tuple[str, ...]
    timeout: float

    @staticmethod
    def of(unmutated: Path) -> "Snapshots":
        started = monotonic()
        status, output = _pytest(unmutated, [], inf, Event())
        if status and not (status == 1 and _FAILED.search(output)):
            last = one_line(output.strip().rpartition("\n")[2], 200)
            raise InputError(
                f"`pytest corpus` fails with no mutant ({last}). Mend that, or add --no-snapshots"
            )
        if failing := tuple(_FAILED.findall(output)):
            tests = counted(len(failing), "corpus test")
            tell(f"warning: leaving out {tests} that the unmutated source fails")
        return Snapshots(failing, 60 + 5 * (monotonic() - started))

    def failure(self, root: Path, stop: Event) -> str | None:
        options = ["--exitfirst", *(f"--deselect={test}" for test in self.failing)]
        status, output = _pytest(root, options, self.timeout, stop)
        if status is None:
            return "the tests hung"
        return next(iter(_FAILED.findall(output)), f"exit status {status}") if status else None


def _pytest(
    root: Path, options: Sequence[str], timeout: float, stop: Event
) -> tuple[int | None, str]:
    """The status is None if time ran out."""
    command = [sys.executable, "-m", "pytest", "corpus", "-q", "-rfE", "--tb=no", "--color=no"]
    deadline = monotonic() + timeout
    with (
        TemporaryDirectory(prefix="planner-tests-") as scratch,
        TemporaryFile() as log,
        subprocess.Popen(
            [*command, "-p", "no:cacheprovider", *options],
            cwd=root,
            env=os.environ | {"PYTHONPATH": str(root), "PYTEST_ADDOPTS": "", "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            while (status := process.poll()) is None and monotonic() < deadline:
                if stop.wait(0.1):
                    raise CancelledError
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        return status, log.read().decode(errors="replace")
