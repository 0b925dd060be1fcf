"""Which files a path, a folder or a pattern stands for, and what to call them."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from planner.errors import InputError
from planner.importers import query_log
from planner.importers.notes import Notes
from planner.importers.problems import UnsupportedError
from planner.importers.workload_file import Include

SUFFIXES = (".yml", ".yaml", ".json", ".rules", ".sql")
"""A search of a folder passes over other files in silence."""


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    """With links resolved, so that one file has one path."""
    given: Path
    name: str
    """Its part in query ids."""
    searched: bool
    """Whether a folder or a pattern led to it."""

    @property
    def shown(self) -> str:
        return _shown(self.given)


def decoded(name: str) -> str:
    """A file's name, with any bytes that are not UTF-8 replaced."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def given_files(path: Path, notes: Notes) -> list[File]:
    """The files for a path on the command line."""
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib's raises for some names)
        return [_file(path, path.parent, searched=False)]
    files = [_file(each, path, searched=True) for each in _search(path, notes)]
    if not files:
        raise InputError(f"the folder holds no {', '.join(SUFFIXES)} file", _shown(path))
    return files


def included_files(include: Include, parent: File, notes: Notes) -> list[File]:
    folder, pattern = parent.given.parent, include.path.text()
    if not pattern.strip() or "\0" in pattern:
        raise include.path.must_be("a file, a folder or a pattern")
    literal = os.path.exists(folder / pattern)  # noqa: PTH110 (pathlib's raises for some names)
    # Unlike pathlib's, this glob takes absolute patterns and leaves hidden files alone.
    matches = [pattern] if literal else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    files: dict[Path, File] = {}
    for match in (folder / found for found in sorted(matches)):
        inside = match.is_dir()
        for path in _search(match, notes) if inside else [match]:
            files.setdefault(path, _file(path, folder, searched=inside or not literal))
    kept = [file for file in files.values() if not _excluded(file, include.exclude)]
    if not kept:
        why = "is all excluded" if files else "matches no file; paths start at this file's folder"
        raise include.path.error(f"`{pattern}` {why}")
    return kept


def _excluded(file: File, patterns: tuple[str, ...]) -> bool:
    """A pattern may match any run of the path's parts: a name, a folder, or `folder/name`."""
    parts = PurePosixPath(file.name).parts
    return any(
        fnmatchcase("/".join(parts[start:end]), str(PurePosixPath(pattern)))
        for pattern in patterns
        for end in range(1, len(parts) + 1)
        for start in range(end)
    )


def _search(folder: Path, notes: Notes) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        cause = f"cannot be read: {error.strerror}"
        notes.skip_file(UnsupportedError(cause, _shown(Path(error.filename))))

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            name = path.name.lower()
            if name.endswith(SUFFIXES) or (
                name.endswith(query_log.SUFFIXES) and query_log.recognises(path)
            ):
                yield path


def _file(path: Path, base: Path, *, searched: bool) -> File:
    name = decoded(Path(os.path.relpath(path, base)).as_posix())
    return File(Path(os.path.realpath(path)), path, name, searched)


def _shown(path: Path) -> str:
    path = Path(os.path.normpath(path))
    return decoded(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
