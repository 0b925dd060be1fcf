"""Running checks in a checker: a process that is replaced when a check hangs or kills it."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from math import inf
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Any

from pydantic import Field

from fuzz.findings.finding import Conditions, Failure, Kind
from fuzz.findings.record import Record
from planner.errors import InvariantError

_LOG_BYTES = 8000
_GRACE_SECONDS = 30
# `read` returns when this process closes the pipe or dies, however it dies. A process that is
# being killed may still make a file, so the folder gets a second try.
_SWEEPER = 'read -r _; kill -KILL "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'


class Status(StrEnum):
    """A relation's verdict, or that it crashed before it gave one."""

    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"
    CRASHED = "crashed"


class Request(Record):
    case: Any
    relations: tuple[str, ...]
    conditions: Conditions
    seconds: float = inf
    """After this long, the remaining relations are passed over."""
    fires: str | None = None
    """In place of any check, say whether this rule offers something for the case's workload."""


class Check(Record):
    relation: str
    status: Status | None
    """None where the relation does not apply, or was passed over."""
    reason: str = ""
    failure: Failure | None = None
    rules_fired: tuple[str, ...] = ()
    rules_selected: tuple[str, ...] = ()
    compared: int = 0
    nonempty: int = 0
    engines: dict[str, str] = Field(default_factory=dict)
    """As in `Trial`."""
    reached: tuple[str, ...] = ()
    """The probes and plan shapes that no earlier check of the request reached."""


class CancelledError(Exception):
    """The checker was ended on purpose, so its death says nothing about the case."""


class NotStartedError(InvariantError):
    pass


class Checker:
    _process: subprocess.Popen[str]
    _ready: bool

    def __init__(self, *, probed: bool = False, root: Path | None = None) -> None:
        """`root` is a folder with another copy of the source to run."""
        self._probed, self._root = probed, root
        self._cancelled = self._idle = False
        self._start()

    def checks(self, request: Request) -> list[Check]:
        """One for each relation, up to the first that hangs or kills the process."""
        self.wait_until_ready()
        self._idle = False
        checks = list(self._answers(request))
        self._idle = True
        return checks

    def fires(self, rule: str, request: Request) -> bool:
        """True also where planning fails, so that the checks go on to show that."""
        asking = request.model_copy(update={"relations": ("fires",), "fires": rule})
        return self.checks(asking)[0].status is not None

    def wait_until_ready(self) -> None:
        if self._process.returncode is not None:
            self._discard()
            self._start()
        if not self._ready:
            if not (root := self._read().removesuffix("\n")):
                raise NotStartedError("the checker", f"it did not start\n{self._last_words()}")
            if self._root and Path(root) != self._root:
                raise InvariantError("the checker", f"it imported {root}, not {self._root}")
        self._ready = True

    def cancel(self) -> None:
        """Any thread may call this."""
        self._cancelled = True
        if not self._idle:
            self._process.kill()

    def close(self) -> None:
        """An idle checker gets time to stop its engines, and a tracer in it to save its data."""
        self.cancel()
        with suppress(subprocess.TimeoutExpired, ValueError):
            self._process.communicate(timeout=_GRACE_SECONDS)
        self._discard()

    def _start(self) -> None:
        self._ready = False
        probing = ("fuzz.branches",) if self._probed else ()
        path = [*([str(self._root)] if self._root else []), os.environ.get("PYTHONPATH")]
        self._log = TemporaryFile("a+b")  # noqa: SIM115 (it lives as long as the process)
        folder = mkdtemp(prefix="planner-fuzz-")
        Path(folder).chmod(0o711)  # Under root, PostgreSQL runs as another user.
        self._process = subprocess.Popen(
            # With -P, a folder named `fuzz` in the caller's directory is not taken for this one.
            [sys.executable, "-P", "-m", *probing, "fuzz.campaign.checker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
            env=os.environ | {"TMPDIR": folder, "PYTHONPATH": os.pathsep.join(filter(None, path))},
            start_new_session=True,  # Or Ctrl-C would look like a case that killed it.
        )
        self._sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEPER, "sh", str(self._process.pid), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _discard(self) -> None:
        with suppress(BrokenPipeError), self._log, self._process:
            self._process.kill()
        self._sweep()

    def _sweep(self) -> None:
        """End the engines that the checker started, and delete its temporary files."""
        with self._sweeper:
            pass

    def _answers(self, request: Request) -> Iterator[Check]:
        assert self._process.stdin
        self._log.truncate(0)
        with suppress(BrokenPipeError):
            print(request.line(), file=self._process.stdin, flush=True)
        for relation in request.relations:
            if not (line := self._read()).endswith("\n"):
                yield Check(relation=relation, status=Status.CRASHED, failure=self._death(relation))
                return
            yield Check.from_line(line)

    def _read(self) -> str:
        assert self._process.stdout
        line = "" if self._cancelled else self._process.stdout.readline()
        if self._cancelled:
            raise CancelledError
        return line

    def _death(self, relation: str) -> Failure:
        log, status = self._last_words(), self._process.returncode
        # The stacks are printed while their threads run, which can itself crash the process.
        if status in (1, -signal.SIGSEGV) and (timeout := log.rfind("Timeout (")) >= 0:
            kind, reason, log = Kind.HUNG, "no answer within the case timeout", log[timeout:]
        elif status < 0:
            kind, reason = Kind.DIED, f"signal {-status} ({signal.strsignal(-status)})"
        else:
            kind, reason = Kind.DIED, f"exit status {status}"
        detail = log[-_LOG_BYTES:] or "The process printed nothing."
        return Failure(relation=relation, kind=kind, reason=reason, detail=detail)

    def _last_words(self) -> str:
        self._process.wait()
        self._sweep()
        self._log.seek(max(0, self._log.seek(0, 2) - 100 * _LOG_BYTES))
        return self._log.read().decode(errors="replace")
