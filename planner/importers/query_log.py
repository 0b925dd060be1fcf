"""Prometheus's query log: one line of JSON for each query that the engine ran."""

import gzip
import json
import re
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from planner.errors import InputError
from planner.importers.document import whole_characters
from planner.importers.notes import Notes
from planner.ir.time import SECOND
from planner.ir.workload import Origin

SUFFIXES = (".log", ".jsonl", ".ndjson")
"""A search of a folder takes such a file only if it is a query log."""
MAX_QUERIES = 20_000
MAX_LINE_BYTES = 4 * 2**20

_HEAD_BYTES = 2**18
_MAX_STEP = 2**32
_REFORMATTED = re.compile(rb'\s*[\[{].*?"params": ?\{\s*"end": ?"[^"]+",\s*"query":', re.DOTALL)
_READ_ERRORS = (OSError, EOFError, zlib.error)


class RuleGroup(NamedTuple):
    file: str
    name: str


class Request(NamedTuple):
    """What the runs of one query have in common."""

    text: str
    step: int
    """It is 0 for an instant query."""
    group: RuleGroup | None


class Run(NamedTuple):
    logged: int
    end: int
    span: int


@dataclass(frozen=True, slots=True)
class Runs:
    origin: Origin
    packed: "array[int]" = field(default_factory=lambda: array("q"))
    """The fields of each run in turn, since a log may hold millions."""

    def __iter__(self) -> Iterator[Run]:
        return map(Run, self.packed[::3], self.packed[1::3], self.packed[2::3])


@dataclass(frozen=True, slots=True)
class QueryLog:
    runs: dict[Request, Runs]


def recognises(path: Path) -> bool:
    """Whether an entry is near the start. A log may begin in the middle of a line."""
    try:
        # What is read from a pipe would be lost to the next reader.
        if not path.is_file():
            return False
        with _open(path) as stream:
            head = stream.read(_HEAD_BYTES)
    except _READ_ERRORS:
        return False
    lines = (line for line in head.split(b"\n") if b'"params"' in line)
    return any(map(_entry, lines)) or bool(_REFORMATTED.match(head))


def read_log(path: Path, file: str, notes: Notes) -> QueryLog:
    """`file` is its name in messages."""
    runs: dict[Request, Runs] = {}
    first_unread = unread = 0
    for number, line in _lines(path, file):
        if entry := _entry(line):
            request, run = entry
            if request not in runs:
                runs[request] = Runs(Origin(file, number))
            runs[request].packed.extend(run)
            if len(runs) > MAX_QUERIES:
                cause = f"over the limit of {MAX_QUERIES:,} different queries; give a shorter log"
                raise InputError(cause, file, number)
        elif line.strip() and not line.endswith(b"\n"):
            notes.warn(InputError("the last line is cut off, and is left out", file, number))
        elif line.strip():
            first_unread, unread = first_unread or number, unread + 1
    if not runs:
        cause = "a query log needs one whole entry on each line; `jq -c` restores that layout"
        raise InputError(cause, file)
    if unread:
        cause = "not an entry of a query log (JSON with `params` and a time)"
        if notes.strict:
            raise InputError(f"{cause}; remove the line", file, first_unread)
        rest = f", with {unread - 1:,} more like it" if unread > 1 else ""
        notes.warn(InputError(f"{cause}; the line is left out{rest}", file, first_unread))
    return QueryLog(runs)


def _lines(path: Path, file: str) -> Iterator[tuple[int, bytes]]:
    try:
        with _open(path) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    cause = f"over the limit of {MAX_LINE_BYTES >> 20} MiB a line; remove the line"
                    raise InputError(cause, file, number)
                yield number, line
    except _READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {reason}", file) from None


def _open(path: Path) -> BufferedIOBase:
    """Rotation compresses the older parts of a log."""
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def _entry(line: bytes) -> tuple[Request, Run] | None:
    try:
        entry = json.loads(line.decode("utf-8-sig"))
        params = entry["params"]
        start, end = _time(params["start"]), _time(params["end"])
        # Prometheus 3 renamed `ts`.
        logged = _time(entry.get("ts") or entry["time"])
        # The log drops a step's fraction of a second.
        step = max(SECOND, round(float(params["step"]) * SECOND)) if end > start else 0
        group = entry.get("ruleGroup")
        rules = RuleGroup(*map(whole_characters, (group["file"], group["name"]))) if group else None
        request = Request(whole_characters(params["query"]).strip(), step, rules)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return None
    valid = start <= end and step < _MAX_STEP * SECOND
    return (request, Run(logged, end, end - start)) if valid else None


def _time(text: str) -> int:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError(text)
    return round(moment.timestamp() * SECOND)
