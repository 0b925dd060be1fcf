"""Writing an export: the folder appears whole or not at all, and nothing else is touched."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from planner.backends.digests import unedited
from planner.errors import InputError


def write_folder(
    files: Mapping[Path, bytes],
    out: Path,
    inputs: Iterable[str],
    header: str,
    before_replacing: Callable[[Mapping[Path, bytes]], None],
) -> None:
    """`out` must be new, empty, or an unedited export with no file that this one lacks.

    An export has `header` in one of its files. `before_replacing` is given those that are there.
    """
    try:
        target = Path(os.path.realpath(out))
        if os.path.lexists(target):
            before_replacing(_replaceable(files, inputs, header, target, str(out)))
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=".planner-export-", dir=target.parent))
        try:
            _swap_in(files, target, work)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", str(out)) from error


def _swap_in(files: Mapping[Path, bytes], target: Path, work: Path) -> None:
    new, old = work / "new", work / "old"
    for name, data in files.items():
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(data)
    if target.exists():
        target.rename(old)
    try:
        new.rename(target)
    except BaseException:
        if old.exists():
            old.rename(target)
        raise


def _replaceable(
    files: Mapping[Path, bytes], inputs: Iterable[str], header: str, target: Path, shown: str
) -> dict[Path, bytes]:
    def refusal(cause: str) -> InputError:
        return InputError(f"{cause}. Give --out a new or empty folder", shown)

    if not target.is_dir():
        raise refusal("it is not a folder")
    for file in inputs:
        if Path(os.path.realpath(file)).is_relative_to(target):
            raise refusal(f"it holds the input {file}, and export never edits in place")
    if Path.cwd().is_relative_to(target):
        raise refusal("it is the current folder, or holds it")
    held = sorted(path for path in target.rglob("*") if path.is_symlink() or not path.is_dir())
    for path in held:
        if path.relative_to(target) not in files or not path.is_file():
            raise refusal(f"it holds {path.relative_to(target)}, which is not part of this export")
    contents = {path.relative_to(target): path.read_bytes() for path in held}
    if held and not any(header.encode() in data for data in contents.values()):
        raise refusal(f"it holds {held[0].relative_to(target)}, which no export wrote")
    for name in sorted(contents.keys() - unedited(contents)):
        if contents[name] != files[name]:
            raise InputError(
                "it is not as an export wrote it, and the change would be lost. Make the change in "
                "the original and delete this file, or give --out a new folder",
                str(Path(shown) / name),
            )
    return contents
