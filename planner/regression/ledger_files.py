"""A ledger as files, laid out so that what git can merge in the queries it can merge here.

Entries stand in their files' order, with a blank line between groups and two between files. The
queries of a file that came after the first update have a file of their own, since two branches
could otherwise both add theirs at one place.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any, NotRequired

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from planner.errors import InputError
from planner.regression.ledger import FILE, NEIGHBOURS, REMOVED, Ledger
from planner.regression.names import digest
from planner.regression.snapshot import (
    LEDGER_FORMAT,
    SUMMARY,
    Content,
    QueryFigures,
    StoredHead,
    StoredQuery,
    damaged,
    decode,
    misshapen,
)

_DEFAULTS: Content = {"title": None, "settings": "", "reason": None, "reason_code": None}
"""Left out, since nearly every entry has them."""
_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode
_LAST = "status"
"""It seldom changes, so it keeps an edit of one entry apart from the removal of the next."""


class _Revised(QueryFigures):
    version: str


class _Neighbours(TypedDict):
    update: int
    planned_with: list[str]
    queries: dict[str, _Revised]


class _Removed(TypedDict):
    file: NotRequired[str]
    neighbours: NotRequired[_Neighbours]


class _Entry(StoredQuery, _Removed):
    planned_with: str


def is_ledger(files: Mapping[str, bytes]) -> bool:
    return f'"{LEDGER_FORMAT}"'.encode() in files.get(SUMMARY, b"")[:100]


def is_part(stage: str) -> bool:
    return stage.partition(".")[0] == SUMMARY


def read_ledger(files: Mapping[str, bytes], folder: str) -> tuple[Ledger, dict[str, str]]:
    """The ledger, and the file that each entry is in. `folder` is for messages.

    An update reads the same files at several steps, so the result is kept, and must not be changed.
    """
    try:
        return _kept(tuple(sorted(files.items())))
    except InputError:
        return _read(files, folder)


@lru_cache(maxsize=2)
def _kept(files: tuple[tuple[str, bytes], ...]) -> tuple[Ledger, dict[str, str]]:
    return _read(dict(files), "")


def _read(files: Mapping[str, bytes], folder: str) -> tuple[Ledger, dict[str, str]]:
    head: Content = {}
    entries, homes = {}, {}
    for stage in sorted(filter(is_part, files)):
        file = str(PurePosixPath(folder, f"{stage}.json"))
        _, content = decode(files[stage], file, LEDGER_FORMAT)
        if not isinstance(listed := content.pop("queries", None), dict):
            raise damaged("it has no queries", file)
        try:
            if stage == SUMMARY:
                _shape(StoredHead).validate_python(head := content, strict=True)
            for name, entry in listed.items():
                removed = isinstance(entry, dict) and REMOVED in entry
                whole = entry if removed or not isinstance(entry, dict) else _DEFAULTS | entry
                _shape(_Removed if removed else _Entry).validate_python(whole, strict=True)
                entries[name], homes[name] = whole, stage
        except ValidationError as error:
            raise misshapen(error, file) from error
    return Ledger(head, entries), homes


def encode_ledger(ledger: Ledger, homes: Mapping[str, str]) -> dict[str, bytes]:
    """`homes` is what `read_ledger` gave, and is empty at the first update."""
    beside = {
        _source(name, ledger.entries[name]): homes[name] for name in homes if name in ledger.entries
    }
    parts: dict[str, dict[str, Content]] = defaultdict(dict, {SUMMARY: {}})
    for name, entry in ledger.entries.items():
        source = _source(name, entry)
        apart = f"{SUMMARY}.{_slug(source)}" if homes and source else SUMMARY
        parts[homes.get(name) or beside.get(source, apart)][name] = entry
    return {
        stage: _text(ledger.head if stage == SUMMARY else {}, entries).encode(
            errors="backslashreplace"
        )
        for stage, entries in parts.items()
    }


def _text(head: Content, entries: Mapping[str, Content]) -> str:
    opening = {"format": LEDGER_FORMAT, "stage": SUMMARY, **head, "queries": {}}
    blocks, last = [], None
    for name, entry in entries.items():
        place = _source(name, entry), name.partition("{")[0].rpartition("/")[0]
        gap = sum(now != was for now, was in zip(place, last or place, strict=True))
        blocks.append("\n" * gap + f"  {_json(name)}: {{\n" + ",\n".join(_lines(entry)) + "\n  }")
        last = place
    top = json.dumps(opening, indent=1, ensure_ascii=False).removesuffix("}\n}")
    return top + "\n" + ",\n".join(blocks) + "\n }\n}\n"


def _lines(entry: Content) -> Iterator[str]:
    for key in sorted(entry, key=lambda key: (key != "text", key in (_LAST, REMOVED), key)):
        if key == NEIGHBOURS:
            record = entry[key]
            rows = (f"\n    {_json(n)}: {_json(q)}" for n, q in sorted(record["queries"].items()))
            rest = _json({k: v for k, v in record.items() if k != "queries"}).removesuffix("}")
            yield f'   "{key}": {rest}, "queries": {{{",".join(rows)}}}}}'
        elif key not in _DEFAULTS or entry[key] != _DEFAULTS[key]:
            yield f"   {_json(key)}: {_json(entry[key])}"


def _source(name: str, entry: Content) -> str:
    """The file that a query is written in. It is empty for one of the case's own."""
    return entry.get(FILE) or (name.partition("#")[0] if "#" in name else "")


def _slug(source: str) -> str:
    words = re.findall("[a-z0-9]+", PurePosixPath(source).stem.lower())
    return "-".join([*words, ""])[-40:] + digest(source)[:8]


@cache
def _shape(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
