"""`--corpus`: the draws that reached something new, a file each, kept between campaigns.

A file holds the bytes that a generator was fed, and not the case. So whatever changes in the
fuzzer, it still gives a case that today's relations take.
"""

import os
import re
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import Field

from fuzz.branches import source_digest
from fuzz.campaign.messages import Draw, Tried
from fuzz.findings.record import Record, json_text, read_json
from planner.cli.running import emit, tell
from planner.errors import InputError
from planner.report.plain import counted

FORMAT = "planner-fuzz-corpus/v1"
MOST = 2000
"""Entries."""
_HOLDERS = 4
"""An entry lists only what fewer than this many entries reached before it."""
_NAME = re.compile(r"draw-[0-9a-f]{16}\.json")


class Entry(Record):
    draw: Draw
    seconds: float = Field(ge=0, allow_inf_nan=False)
    rare: frozenset[str]
    source: str
    """A digest of the source that it ran on. After a change, `rare` is only a hint."""


class Corpus:
    """With no folder, it lasts for one campaign."""

    def __init__(self, folder: Path | None = None, entries: dict[str, Entry] | None = None) -> None:
        self.folder, self.entries, self._source = folder, entries or {}, source_digest()
        self._holders = Counter(
            feature
            for entry in self.entries.values()
            if entry.source == self._source
            for feature in entry.rare
        )

    @staticmethod
    def open(folder: Path) -> "Corpus":
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"--corpus must be a folder: {error.strerror}", str(folder)) from error
        if not os.access(folder, os.W_OK):
            raise InputError("--corpus must be a folder that can be written", str(folder))
        entries, damaged = read_entries(folder)
        corpus = Corpus(folder, entries)
        for name in damaged:
            corpus._drop(name)
        corpus._trim(MOST)
        return corpus

    def offer(self, tried: Tried, reached: Set[str], *, every_check: bool) -> Entry | None:
        """Keep it if no other has reached as much. An entry from before a change must earn its
        place again, though not in a campaign that leaves out some of its checks."""
        name = _name(tried.draw)
        if (old := self.entries.get(name)) and old.source != self._source and every_check:
            self._drop(name)
        if name in self.entries or all(map(self._holders.get, reached)):
            return None
        rare = frozenset(feature for feature in reached if self._holders[feature] < _HOLDERS)
        self._holders.update(rare)
        if len(self.entries) >= MOST:
            self._trim(MOST * 9 // 10)
        entry = Entry(draw=tried.draw, seconds=tried.seconds, rare=rare, source=self._source)
        self.entries[name] = entry
        if self.folder:
            document = {"format": FORMAT} | entry.model_dump() | {"rare": sorted(rare)}
            emit([json_text(document)], self.folder / name)
        return entry

    def _trim(self, most: int) -> None:
        """Those from before a change go first, and then those with the least of their own."""
        if (excess := len(self.entries) - most) <= 0:
            return
        holders = Counter(feature for entry in self.entries.values() for feature in entry.rare)

        def worth(name: str) -> tuple[bool, float]:
            entry = self.entries[name]
            return entry.source == self._source, sum(holders[f] ** -2 for f in entry.rare)

        for name in sorted(self.entries, key=worth)[:excess]:
            self._drop(name)

    def _drop(self, name: str) -> None:
        if (entry := self.entries.pop(name, None)) and entry.source == self._source:
            self._holders.subtract(entry.rare)
        if self.folder:
            with suppress(OSError):
                (self.folder / name).unlink()


def read_entries(folder: Path) -> tuple[dict[str, Entry], list[str]]:
    """By file name, with the names of damaged files. No other file in the folder is read."""
    entries, damaged, newer = {}, [], 0
    for file in sorted(file for file in folder.glob("*.json") if _NAME.fullmatch(file.name)):
        try:
            document = read_json(file)
            found = document.pop("format", None) if isinstance(document, dict) else None
            if found == FORMAT:
                entries[file.name] = Entry.from_document(document, file)
            elif str(found).startswith(FORMAT.removesuffix("1")):
                newer += 1
            else:
                damaged.append(file.name)
        except InputError:
            damaged.append(file.name)
    if damaged:
        tell(f"warning: {folder}: going on without {counted(len(damaged), 'damaged file')}")
    if newer:
        tell(f"warning: {folder}: going on without {counted(newer, 'file')} of a later version")
    return entries, damaged


def _name(draw: Draw) -> str:
    return f"draw-{sha256(draw.line().encode()).hexdigest()[:16]}.json"
