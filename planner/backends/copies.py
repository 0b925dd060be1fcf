"""Copies of the user's files, in which only the rewritten queries differ."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path

from planner.errors import InputError
from planner.ir.workload import Query, SkippedQuery

_BOM = "\ufeff"


def edited_copies(
    queries: Iterable[Query | SkippedQuery], texts: Mapping[str, str]
) -> tuple[dict[str, Path], dict[Path, bytes]]:
    """Where each of the queries' files goes, below their common folder, and what it then holds."""
    edits: dict[str, dict[tuple[int, int], str]] = {}
    for query in queries:
        assert query.origin
        changes = edits.setdefault(query.origin.file, {})
        if query.id in texts:
            assert query.usage.span
            changes[query.usage.span] = texts[query.id]
    paths = {file: Path(os.path.abspath(file)) for file in sorted(edits)}  # noqa: PTH100 (a link keeps its own name)
    top = os.path.commonpath([path.parent for path in paths.values()] or [Path()])
    copies = {file: path.relative_to(top) for file, path in paths.items()}
    return copies, {copy: _edited(file, edits[file]).encode() for file, copy in copies.items()}


def single_quoted(query: str) -> str:
    return "'" + query.replace("'", "''") + "'"


def _edited(file: str, changes: Mapping[tuple[int, int], str]) -> str:
    """The file's text with these scalars or statements replaced, and the rest as it was."""
    try:
        whole = Path(file).read_bytes().decode()
    except OSError as error:
        raise InputError(f"cannot be read again to copy it: {error.strerror}", file) from None
    text = whole.removeprefix(_BOM)
    pieces, done = [_BOM * whole.startswith(_BOM)], 0
    is_script = file.lower().endswith(".sql")
    # The spans in a script count each line end as one character.
    pairs = [found.start() - n for n, found in enumerate(re.finditer("\r\n", text)) if is_script]
    for span, query in sorted(changes.items()):
        start, end = (position + bisect_left(pairs, position) for position in span)
        if is_script:
            scalar = query.replace("\n", "\r\n") if pairs else query
        elif file.lower().endswith(".json"):
            scalar = json.dumps(query, ensure_ascii=False)
        else:
            scalar = _yaml_scalar(text[start:end], query)
        pieces += [text[done:start], scalar]
        done = end
    return "".join([*pieces, text[done:]])


def _yaml_scalar(old: str, query: str) -> str:
    r"""`query` in the place of `old`, whose anchor, tag, block header and line ends stay.

    >>> _yaml_scalar("&a |- # why\n    up\n    > 0\n\n", "x")
    '&a |- # why\n    x\n\n'
    """
    match = re.match(r"((?:[&!]\S*\s+)*)([|>].*\n\s*)?", old)
    assert match
    if "\n" in query and (match[2] or "").startswith("|"):
        query = query.replace("\n", "\n" + match[2].rpartition("\n")[2])
    elif "\n" in query:
        return match[1] + json.dumps(query, ensure_ascii=False) + old[len(old.rstrip()) :]
    if match[2]:
        return match[0] + query + old[len(old.rstrip()) :]
    # JSON may be saved under any name, and a double-quoted string is valid in both.
    doubled = old[match.end()] == '"'
    return match[0] + (json.dumps(query, ensure_ascii=False) if doubled else single_quoted(query))
