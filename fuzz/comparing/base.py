"""The planner of a git ref, in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import planner
from fuzz.case import Document
from fuzz.relations.trial import TIME_LIMIT
from planner.cli.running import Exit
from planner.compile.stored import load_compiled
from planner.errors import InputError
from planner.ir.plan import Plan
from planner.regression import git


@dataclass(frozen=True, slots=True)
class Planned:
    """What one planner made of a workload."""

    cost: float = inf
    optimal: bool = True
    refused: bool = False
    """Whether it took the workload for bad input."""
    problem: str = ""
    """Why there is no plan."""
    rules: frozenset[str] = frozenset()
    """Those that the plan uses."""


class Base:
    def __init__(self, ref: str, folder: Path) -> None:
        self._ref, self._folder = ref, folder
        self._workload, self._out = folder / "workload.json", folder / "out.json"
        self._process: subprocess.Popen[str] | None = None

    def begin(self, document: Document) -> None:
        """It plans while the caller does."""
        self._workload.write_text(json.dumps(document), encoding="utf-8")
        self._send("plan", "--format", "summary")

    def planned(self) -> Planned:
        status, told = self._reply()
        if status != 0:
            return Planned(refused=status == Exit.BAD_INPUT, problem=told)
        summary = json.loads(self._out.read_bytes())
        optimal, rules = summary["status"] == "optimal", frozenset(summary["rules_used"])
        return Planned(summary["cost_per_second"], optimal, rules=rules)

    def plan(self) -> Plan | None:
        """Of the last workload, if it can be compiled, and this version takes it for valid."""
        self._send("compile")
        with suppress(InputError):
            if self._reply()[0] == 0:
                return load_compiled(self._out.read_bytes(), self._ref).plan
        return None

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _send(self, *command: str) -> None:
        process = self._process or self._start()
        files = str(self._workload), "--out", str(self._out), "--time-limit", f"{TIME_LIMIT:g}s"
        print(json.dumps([*command, *files]), file=process.stdin, flush=True)

    def _reply(self) -> tuple[int | None, str]:
        assert self._process
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            self.close()
            return None, "it hung, or ended its process"
        status, told = json.loads(line)
        return status, told.replace(str(self._workload), "the workload").strip()

    def _start(self) -> subprocess.Popen[str]:
        driver, log = Path(__file__).with_name("driver.py"), self._folder / "log"
        with log.open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(driver), str(self._folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                start_new_session=True,  # Or Ctrl-C would look like a workload that it failed on.
            )
        assert self._process.stdout
        if not self._process.stdout.readline():
            last = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the planner of {self._ref} does not start here: {last}")
        return self._process


@contextmanager
def base_planner(ref: str) -> Iterator[Base]:
    """The work tree is not touched. The ref's planner runs on this environment's libraries."""
    if (root := git.top_level()) is None:
        raise InputError("this is not a git work tree. Run it in a clone of the planner")
    if Path(planner.__file__).resolve().parent != root / "planner":
        raise InputError(
            f"the planner that is running is not the one in {root}. Run it in a clone of the "
            "planner, as `scripts/run planner-fuzz compare`"
        )
    if (tree := git.tree_of(ref)) is None:
        raise InputError(f"{ref!r} is no git ref here. Fetch it, or name another")
    with TemporaryDirectory(prefix="planner-compare-") as folder:
        if not git.unpack(tree, "planner", Path(folder)):
            raise InputError(f"{ref} has no folder `planner`")
        base = Base(ref, Path(folder))
        try:
            yield base
        finally:
            base.close()
