"""Mends what an editor leaves in a CSV file and DuckDB refuses. Each line keeps its number."""

import gzip
import re
import zlib
from pathlib import Path

_BEFORE_QUOTE = re.compile(rb'("[^"]*")|(?:^|(?<=[,;\t])) +(?=")')


def tidy(source: Path, copy: Path) -> bool:
    """Write a copy whose lines end alike, with no line of spaces and no space before a quoted cell.
    Gives whether that changed anything."""
    try:
        return _write(source, copy)
    except (OSError, EOFError, zlib.error):
        return False  # What DuckDB said of the file stands.


def _write(source: Path, copy: Path) -> bool:
    changed, header, record, is_open = False, b"", list[bytes](), False
    with source.open("rb") as given, copy.open("wb") as written:
        for line in gzip.GzipFile(fileobj=given) if given.peek(2)[:2] == b"\x1f\x8b" else given:
            record.append(line)
            if is_open := is_open != bool(line.count(b'"') % 2):
                continue
            whole, record = b"".join(record), []
            header = header or whole
            tidied = _tidied(whole.rstrip(b"\r\n"), header) + b"\n"
            changed |= tidied != whole
            written.write(tidied)
        written.writelines(record)
    return changed


def _tidied(record: bytes, header: bytes) -> bytes:
    # With one column, spaces are a value.
    if re.search(rb"[,;\t]", header) and not record.strip(b" "):
        return b""
    return record if b", " in header else _BEFORE_QUOTE.sub(lambda m: m[1] or b"", record)
