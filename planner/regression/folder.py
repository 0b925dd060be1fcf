"""A snapshots folder: a folder for each case, with a file for each stage."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from planner.errors import InputError
from planner.regression.ledger import summary_of
from planner.regression.ledger_files import is_ledger, is_part, read_ledger
from planner.regression.snapshot import STAGES, SUMMARY, Snapshot, damaged, decode, is_snapshot_file

SUFFIX = ".json"

Files: TypeAlias = Mapping[str, bytes]
"""One case's files, by stage."""


def by_case(files: Iterable[tuple[PurePosixPath, bytes]]) -> dict[str, Files]:
    """The snapshot files among these. Anything else in the folder is not ours to read or remove."""
    cases: dict[str, dict[str, bytes]] = {}
    for path, data in files:
        if path.stem in STAGES or is_snapshot_file(data):
            cases.setdefault(str(path.parent), {})[path.stem] = data
    return dict(cases)


def read_folder(folder: Path, *, nested: bool = True) -> dict[str, Files]:
    """Files that lie in the folder itself are the case `.`."""
    try:
        return by_case(
            (PurePosixPath(path.relative_to(folder).as_posix()), path.read_bytes())
            for path in sorted(folder.glob(f"**/*{SUFFIX}" if nested else f"*{SUFFIX}"))
            if path.is_file()
        )
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(error.filename)) from error


def parse(files: Files, folder: str) -> Snapshot:
    """`folder` is where the files lie, for messages."""
    stages = {}
    if is_ledger(files):
        stages[SUMMARY] = summary_of(read_ledger(files, folder)[0])
        files = {stage: data for stage, data in files.items() if not is_part(stage)}
    for stage, data in files.items():
        file = str(PurePosixPath(folder, stage + SUFFIX))
        found, stages[stage] = decode(data, file)
        if found != stage:
            raise damaged(f"it holds the stage {found!r}", file)
    if SUMMARY not in stages:
        raise damaged("it is missing", str(PurePosixPath(folder, SUMMARY + SUFFIX)))
    return Snapshot(stages)


def remove(folder: Path, case: str, stages: Iterable[str]) -> None:
    """Delete these files, and the folders below `folder` that this leaves empty."""
    for stage in stages:
        (folder / case / (stage + SUFFIX)).unlink(missing_ok=True)
    with suppress(OSError):
        for each in (Path(case), *Path(case).parents)[:-1]:
            (folder / each).rmdir()
