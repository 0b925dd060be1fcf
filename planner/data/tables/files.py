"""Opens a CSV or Parquet file with DuckDB."""

from __future__ import annotations

import glob
import gzip
import re
import zlib
from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planner.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_CSV: dict[str, Any] = {
    "header": True,
    "allow_quoted_nulls": False,
    "na_values": ["", "\\N"],
    # Left to guess these, DuckDB may pass over rows, or take 01/02/2024 either way round.
    "skiprows": 0,
    "comment": "",
    "quotechar": '"',
    "escapechar": '"',
    "date_format": "%Y-%m-%d",
    "timestamp_format": "iso",
    "hive_partitioning": False,
}
_SPACED_HEADER = re.compile(rb'[^,"]+(, [^,"]+)+')
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xff\xfe": "UTF-16",
    b"\xfe\xff": "UTF-16",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b'{"': "JSON",
    b"[{": "JSON",
}


class UntidyError(InputError):
    """DuckDB lost its place, as it does where lines do not all end alike."""


@dataclass(frozen=True, slots=True)
class Opened:
    rows: DuckDBPyRelation
    is_text: bool = False
    inferred: tuple[tuple[str, str], ...] = ()
    """The columns that look like dates or times, with their types. They come as text."""


def open_file(connection: DuckDBPyConnection, path: Path, declared: Container[str]) -> Opened:
    """A CSV file's `declared` columns come as text. The types of its others are inferred."""
    import duckdb

    (head, zipped), place = _first_line(path), glob.escape(str(path.absolute()))
    if head.startswith(b"PAR1"):
        if zipped:
            raise InputError("it is Parquet inside gzip. Unpack it")
        return Opened(connection.read_parquet(place, hive_partitioning=False))
    options: dict[str, Any] = _CSV | ({"sep": ", "} if _SPACED_HEADER.fullmatch(head) else {})
    options["compression"] = "gzip" if zipped else "zstd" if head.startswith(_ZSTANDARD) else "none"
    read = partial(connection.read_csv, place, **options)
    try:
        texts = read(all_varchar=True)
    except duckdb.InvalidInputException:
        _name_the_line(read, head.decode(errors="replace"))
        raise
    if len(texts.columns) == 1:
        _name_the_line(read, texts.columns[0])
    as_text = {name: "VARCHAR" for name in texts.columns if name.strip().lower() in declared}
    if len(as_text) == len(texts.columns):
        return Opened(texts, is_text=True)
    typed = read(sample_size=-1, dtype=as_text or None)
    types = dict(zip(typed.columns, map(str, typed.types), strict=True))
    # DuckDB would take 15-01-24 for a day of the year 15.
    times = {name: kind for name, kind in types.items() if kind.startswith(("DATE", "TIMESTAMP"))}
    rows = read(dtype=types | dict.fromkeys(times, "VARCHAR")) if times else typed
    return Opened(rows, is_text=True, inferred=tuple(times.items()))


def is_plain_csv(path: Path) -> bool:
    """Whether it is text, perhaps inside gzip."""
    return not _first_line(path)[0].startswith((b"PAR1", _ZSTANDARD))


def _name_the_line(read: Any, header: str) -> None:
    """DuckDB gives up on uneven rows, or takes them for one column. Told more, it says where."""
    import duckdb

    if mark := re.search("[,;\t]", header):
        columns = dict.fromkeys(map(str, range(header.count(mark[0]) + 1)), "VARCHAR")
        try:
            read(sep=mark[0], auto_detect=False, columns=columns).aggregate("count(*)").fetchall()
        except duckdb.InvalidInputException as error:
            if "invalid state" not in str(error):
                raise
            cause = "a cell has a stray quote or carriage return. Save it again"
            raise UntidyError(cause) from None


def _first_line(path: Path) -> tuple[bytes, bool]:
    """And whether the file is compressed with gzip."""
    try:
        str(path.absolute()).encode()
        if path.exists() and not path.is_file():
            raise InputError("it is a folder or a pipe. Give each file of the table with --data")
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(_GZIP)
            head = (gzip.GzipFile(fileobj=file) if zipped else file).readline(1 << 16)
    except UnicodeEncodeError:
        raise InputError("DuckDB cannot open a path that is not UTF-8. Rename it") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("its gzip stream is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if not head:
        raise InputError("it is empty. A CSV file starts with a line of column names")
    for start, format_name in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise InputError(f"it is {format_name}. Save it as CSV in UTF-8, or as Parquet")
    return head, zipped
