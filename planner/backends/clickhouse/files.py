"""What an export for ClickHouse holds: three scripts, and copies of the files with queries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from planner.backends.clickhouse.choosing import Choice
from planner.backends.clickhouse.scripts import HEADER
from planner.backends.copies import edited_copies
from planner.backends.digests import with_digests
from planner.backends.folder import write_folder
from planner.ir.workload import Query, SkippedQuery

_DROP = Path("drop.sql")


@dataclass(frozen=True, slots=True)
class Export:
    """Files go by their paths within the export's folder."""

    contents: Mapping[Path, bytes]
    copies: Mapping[str, Path]
    """By the file that was copied."""


def in_a_copy(query: Query | SkippedQuery) -> bool:
    """Not those of a query log, nor those of a dashboard that a manifest holds as text."""
    return bool(query.origin and query.usage.span)


def export_of(choice: Choice) -> Export:
    texts = {query: choice.text(query) for query in choice.reads}
    copies, contents = edited_copies(filter(in_a_copy, choice.workload.written), texts)
    scripts = {Path(name): text.encode() for name, text in choice.scripts.files().items()}
    if any(Path(path.parts[0].lower()) in scripts for path in contents):
        copies = {file: "queries" / path for file, path in copies.items()}
        contents = {"queries" / path: data for path, data in contents.items()}
    return Export(with_digests(scripts | contents, _DROP), copies)


def write_export(export: Export, out: Path) -> list[str]:
    """It gives the statements of an earlier `drop.sql` there that the new one lacks."""
    lost: list[str] = []

    def note_earlier_views(earlier: Mapping[Path, bytes]) -> None:
        statements = re.findall(rb"(?m)^DROP .*;$", earlier.get(_DROP, b""))
        kept = export.contents[_DROP]
        lost.extend(s.decode() for s in statements if s not in kept and b"_next" not in s)

    write_folder(export.contents, out, export.copies, HEADER, note_earlier_views)
    return lost
